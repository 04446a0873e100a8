/* The room on screen: its tiles, its doors and what it starts with. */

#include <string.h>
#include "game.h"

#define ROOM_ON_SCREEN 0x2100

/* Indexed by direction. */
const u8 STEP_X[] = {0, 1, 255, 0, 0, 0, 0, 0, 0};
const u8 STEP_Y[] = {0, 0, 0, 0, 1, 0, 0, 0, 255};
const u8 OPPOSITE[] = {0, WEST, EAST, 0, NORTH, 0, 0, 0, SOUTH};
static const u8 SIDE[] = {0, 0, 1, 0, 2, 0, 0, 0, 3};

/* Indexed by side. A doorway is two blocks deep, with the door in the inner one. */
static const u8 INNER_COLUMN[] = {28, 2, 15, 15}, INNER_ROW[] = {10, 10, 18, 2};
static const u8 OUTER_COLUMN[] = {30, 0, 15, 15}, OUTER_ROW[] = {10, 10, 20, 0};

#define FOUR_COLUMNS(first) \
    tiles + (first) * TILE_ROWS, tiles + (first + 1) * TILE_ROWS, \
    tiles + (first + 2) * TILE_ROWS, tiles + (first + 3) * TILE_ROWS
static u8 *const COLUMNS[] = {
    FOUR_COLUMNS(0), FOUR_COLUMNS(4), FOUR_COLUMNS(8), FOUR_COLUMNS(12),
    FOUR_COLUMNS(16), FOUR_COLUMNS(20), FOUR_COLUMNS(24), FOUR_COLUMNS(28)
};

u8 *flags;
static Room here;

/* The left of the two tiles under the slot's feet. Its neighbours are 1 away in a column, TILE_ROWS in a row. */
const u8 *tile_under_slot(void)
{
    u8 row = ys[slot] - 53;
    u8 column = xs[slot] >> 3;
    row >>= 3;
    return COLUMNS[column] + row;
}

static void put_block(u8 column, u8 row, u8 block)
{
    u8 *tile = COLUMNS[column] + row;
    u8 step = block >= TREE;
    *(unsigned *)(block_queue + queued) = ROOM_ON_SCREEN + row * 32 + column;
    block_queue[queued + 2] = block;
    queued += 3;
    tile[0] = block;
    tile[1] = block += step;
    tile[TILE_ROWS] = block += step;
    tile[TILE_ROWS + 1] = block + step;
}

static void open_door(u8 direction)
{
    u8 side = SIDE[direction];
    open_doors |= direction;
    put_block(INNER_COLUMN[side], INNER_ROW[side], FLAGSTONE);
}

/* Whether the hero can go through the door on that side. Walking into a locked one spends a key. */
u8 pass_door(u8 direction)
{
    u8 door = here.doors[SIDE[direction]];
    if (door == OPEN || open_doors & direction) return 1;
    if (door != LOCKED || !(keys | magic_key) || knockback) return 0;
    if (!magic_key) --keys;
    *flags |= direction;
    open_door(direction);
    return 1;
}

void draw_room(const Room *plan)
{
    memcpy(&here, plan, sizeof here);
    set_palette(level ? DUNGEON : mode == PLAY_IN_CAVE ? CAVE : OUTDOORS);
    draw_map(here.blocks);
}

/* Brings the hero in from the screen's edge: into the doorway, or past a shutter that closes behind him. */
static void step_inside(void)
{
    u8 direction = facing[HERO];
    u8 behind = OPPOSITE[direction];
    u8 door = here.doors[SIDE[behind]];
    u8 distance = door == OPEN || door == LOCKED ? 16 : 32;
    if (xs[HERO] != WEST_EDGE && xs[HERO] != EAST_EDGE && ys[HERO] != NORTH_EDGE && ys[HERO] != SOUTH_EDGE) return;
    if (door == LOCKED) *flags |= behind;
    xs[HERO] += STEP_X[direction] * distance;
    ys[HERO] += STEP_Y[direction] * distance;
}

static void cut_doors(void)
{
    u8 side, door, direction;
    for (side = 0, direction = EAST; side < 4; ++side, direction <<= 1) {
        door = here.doors[side];
        if (door == WALL) continue;
        put_block(OUTER_COLUMN[side], OUTER_ROW[side], FLAGSTONE);
        if (*flags & direction) open_door(direction);
        else put_block(INNER_COLUMN[side], INNER_ROW[side], door == OPEN ? FLAGSTONE : door == LOCKED ? LOCK : BARS);
    }
}

static void offer_prize(void)
{
    if (prize == NOTHING || *flags & ITEM_TAKEN) return;
    if (mode == PLAY_IN_CAVE) wares[1] = prize;
    else state[PRIZE] = 0;
    show_prize();
}

/* The last foe is dead. Those of a dungeon stay dead. */
void clear_room(void)
{
    u8 direction;
    if (!level) return;
    *flags |= CLEARED;
    if (here.prize_is_hidden) offer_prize();
    for (direction = EAST; direction <= NORTH; direction <<= 1) {
        if (here.doors[SIDE[direction]] == SHUTTER) open_door(direction);
    }
}

void fill_room(void)
{
    flags = (level ? dungeon_flags : overworld_flags) + room;
    memset(state, 0, PRIZE);
    memset(type + 1, 0, LAST_OBJECT);
    memset(phase + 1, 0, LAST_OBJECT);
    state[PRIZE] = wares[0] = wares[1] = wares[2] = NOTHING;
    grid_offset = knockback = open_doors = shield_sound = 0;
    if (level) {
        *flags |= VISITED;
        step_inside();
        cut_doors();
    }
    prize = here.prize;
    xs[PRIZE] = here.prize_x;
    ys[PRIZE] = here.prize_y;
    if (!here.prize_is_hidden) offer_prize();
    if (level && (*flags & CLEARED) == CLEARED) clear_room();
    else spawn_foes(here.foes);
    update_status();
}
