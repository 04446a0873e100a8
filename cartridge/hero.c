/* The hero walks on a grid of 8 pixels, and `grid_offset` counts those since the last point, with their sign. */

#include "game.h"

#define GRID 8
#define KNOCKBACK_PIXELS 32
#define INVINCIBLE_TICKS 24 /* a tick is two frames */

/* Indexed by the pad's arrows: up and down win a diagonal. */
static const u8 CHOICE[] = {
    0, EAST, WEST, 0, SOUTH, SOUTH, SOUTH, SOUTH, NORTH, NORTH, NORTH, NORTH, 0, 0, 0, 0
};
/* Indexed by direction. */
static const u8 PICTURE[] = {0, HERO_EAST, HERO_EAST, 0, HERO_SOUTH, 0, 0, 0, HERO_NORTH};
static const u8 STYLE[] = {0, BLUE, BLUE | MIRRORED, 0, BLUE, 0, 0, 0, BLUE};
static const u8 EDGE[] = {0, EAST_EDGE, WEST_EDGE, 0, SOUTH_EDGE, 0, 0, 0, NORTH_EDGE};
static const u8 WALL_AT[] = {0, EAST_WALL, WEST_WALL, 0, SOUTH_WALL, 0, 0, 0, NORTH_WALL};

static u8 heading, pixels;

/* Whether the next grid point along `heading` is free. At the screen's edge, a walk leaves the room. */
static u8 can_step(void)
{
    register const u8 *tile;
    u8 along, in_lane, in_other_doorway;
    if (heading & SIDEWAYS) along = xs[HERO];
    else along = ys[HERO];
    if (along == EDGE[heading]) {
        if (!knockback) set_mode(mode == PLAY_IN_CAVE ? LEAVE_CAVE : LEAVE_ROOM);
        return 0;
    }
    if (level) {
        if (heading & SIDEWAYS) {
            in_lane = ys[HERO] == LANE_Y;
            in_other_doorway = ys[HERO] < NORTH_WALL || ys[HERO] > SOUTH_WALL;
        } else {
            in_lane = xs[HERO] == LANE_X;
            in_other_doorway = xs[HERO] < WEST_WALL || xs[HERO] > EAST_WALL;
        }
        if (in_other_doorway) return 0;
        if (along == WALL_AT[heading]) return in_lane && pass_door(heading);
    }
    tile = tile_under_slot() - TILE_ROWS;
    switch (heading) {
    case WEST: return tile[0] < TREE;
    case EAST: return tile[3 * TILE_ROWS] < TREE;
    case NORTH: return tile[TILE_ROWS - 1] < TREE && tile[2 * TILE_ROWS - 1] < TREE;
    default: return tile[TILE_ROWS + 1] < TREE && tile[2 * TILE_ROWS + 1] < TREE;
    }
}

/* Moves up to `pixels` along `heading`, stopping on a grid point, and leaves there how far it went. */
static void advance(void)
{
    u8 to_go;
    if (!grid_offset && !can_step()) {
        pixels = 0;
        return;
    }
    to_go = grid_offset;
    if (heading & (EAST | SOUTH)) to_go = -to_go;
    to_go &= GRID - 1;
    if (to_go && to_go < pixels) pixels = to_go;
    to_go = pixels;
    if (heading & (WEST | NORTH)) to_go = -to_go;
    if (heading & SIDEWAYS) xs[HERO] += to_go;
    else ys[HERO] += to_go;
    grid_offset += to_go;
    if (grid_offset & (GRID - 1)) return;
    grid_offset = 0;
    if (!level && (ys[HERO] & 15) == 13 && *tile_under_slot() == BLACK) set_mode(GO_UNDERGROUND);
}

/* Between grid points the hero keeps to his line: a turn first takes him to the nearer point. */
static void steer(void)
{
    u8 past;
    if (heading == facing[HERO]) return;
    if (grid_offset && heading != OPPOSITE[facing[HERO]]) {
        if (pressed & (BUTTON_A | BUTTON_B)) return;
        past = grid_offset & (GRID - 1);
        if (facing[HERO] & SIDEWAYS) heading = past < GRID / 2 ? WEST : EAST;
        else heading = past < GRID / 2 ? NORTH : SOUTH;
    }
    facing[HERO] = heading;
}

void update_hero(void)
{
    slot = HERO;
    if (shield_sound && !--timer[HERO]) shield_sound = 0;
    if (knockback) {
        heading = knockback;
        pixels = knockback_left < 4 ? knockback_left : 4;
        advance();
        knockback_left -= pixels;
        if (!pixels || !knockback_left) knockback = 0;
    } else if (!state[HERO]) {
        heading = pad & 15;
        heading = CHOICE[heading];
        if (heading) steer();
        if (pressed & (BUTTON_A | BUTTON_B)) {
            use_weapon();
        } else if (heading) {
            pixels = 2;
            if ((u8)(grid_offset & (GRID - 1)) == GRID / 2) pixels = 1; /* five frames from point to point */
            advance();
        }
    }
    heading = facing[HERO];
    style = STYLE[heading];
    if (invincible[HERO]) {
        if (frame_count & 1) --invincible[HERO];
        style |= invincible[HERO] & RED;
    }
    show(PICTURE[heading]);
    if (!grid_offset) update_prize();
}

/* The object in `slot` has touched the hero. */
void hurt_hero(u8 half_hearts)
{
    int health, loss;
    if (invincible[HERO] || !running) return;
    health = (hearts & 15) << 8 | partial_heart;
    loss = half_hearts << 7 >> ring;
    /* Borrowing from a whole heart costs one 256th more, as it does in Zelda. */
    if ((u8)loss > partial_heart) ++loss;
    health -= loss;
    if (health < 0) {
        health = 0;
        set_mode(DYING);
    }
    hearts = hearts & 0xF0 | health >> 8;
    partial_heart = health;
    invincible[HERO] = INVINCIBLE_TICKS;
    knockback = direction_to_hero();
    if (grid_offset && knockback != facing[HERO]) knockback = OPPOSITE[facing[HERO]];
    knockback_left = KNOCKBACK_PIXELS;
}
