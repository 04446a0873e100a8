/* The sword, the beam that it throws at full health, and one bomb at a time. */

#include "game.h"

#define USING_WEAPON 0x10
#define BOMBS_SELECTED 1
#define BEAM_SPEED 3

/* Indexed by direction. */
static const u8 BLADE[] = {0, SWORD_EAST, SWORD_EAST, 0, SWORD_NORTH, 0, 0, 0, SWORD_NORTH};
static const u8 BLADE_STYLE[] = {0, GOLD, GOLD | MIRRORED, 0, GOLD | UPSIDE_DOWN, 0, 0, 0, GOLD};
static const u8 AHEAD_X[] = {0, 13, (u8)-13, 0, 0, 0, 0, 0, 0};
static const u8 AHEAD_Y[] = {0, 0, 0, 0, 13, 0, 0, 0, (u8)-13};

/* Indexed by `sword`, in sixteenths of a hit point. */
static const u8 SWORD_DAMAGE[] = {0, 0x10, 0x20, 0x40};
#define BOMB_DAMAGE 0x40

static u8 aim, busy_frames;

static void set_state(u8 next, u8 frames)
{
    state[slot] = next;
    timer[slot] = frames;
}

static void place_ahead(void)
{
    aim = facing[HERO];
    facing[slot] = aim;
    xs[slot] = xs[HERO] + AHEAD_X[aim];
    ys[slot] = ys[HERO] + AHEAD_Y[aim];
}

static void show_blade(void)
{
    aim = facing[slot];
    style = BLADE_STYLE[aim];
    show(BLADE[aim]);
}

/* Weapons do nothing this near the screen's edge, nor deep in a doorway. */
static u8 at_margin(u8 x, u8 y)
{
    if (level) return x < 24 || x > 216 || y < 85 || y > 197;
    return x < 8 || x > 232 || y < 69 || y > 213;
}

void use_weapon(void)
{
    if (at_margin(xs[HERO], ys[HERO])) return;
    if (pressed & BUTTON_A) {
        if (!sword) return;
        slot = SWORD;
        set_state(RAISED, 5);
    } else {
        if (selected_item != BOMBS_SELECTED || !bombs || state[BOMB]) return;
        --bombs;
        slot = BOMB;
        set_state(FUSE, 48);
        place_ahead();
        style = BLUE;
        show(BOMB_ART);
    }
    slot = HERO;
    state[HERO] = USING_WEAPON;
    busy_frames = 13;
}

static void update_sword(void)
{
    slot = SWORD;
    if (knockback) place_ahead();
    if (--timer[SWORD]) return;
    if (state[SWORD] == RAISED) {
        set_state(STRIKING, 8);
        place_ahead();
        show_blade();
        return;
    }
    state[SWORD] = 0;
    hide();
    if (state[BEAM] || hearts >> 4 != (hearts & 15) || partial_heart < 0x80) return;
    slot = BEAM;
    state[BEAM] = FLYING;
    place_ahead();
}

static void burst_beam(void)
{
    state[BEAM] = BURSTING;
    timer[BEAM] = 22;
}

static void update_beam(void)
{
    slot = BEAM;
    if (state[BEAM] == BURSTING) {
        if (--timer[BEAM] == 20) {
            style = GOLD;
            show(PUFF);
        } else if (!timer[BEAM]) {
            state[BEAM] = 0;
            hide();
        }
        return;
    }
    switch (facing[BEAM]) {
    case EAST: if (xs[BEAM] < 224) xs[BEAM] += BEAM_SPEED; else burst_beam(); break;
    case WEST: if ((u8)(xs[BEAM] - 16) < 224) xs[BEAM] -= BEAM_SPEED; else burst_beam(); break;
    case SOUTH: if (ys[BEAM] < 205) ys[BEAM] += BEAM_SPEED; else burst_beam(); break;
    case NORTH: if (ys[BEAM] > 77) ys[BEAM] -= BEAM_SPEED; else burst_beam(); break;
    }
    if (frame_count & 1) show_blade();
}

static void update_bomb(void)
{
    slot = BOMB;
    if (--timer[BOMB]) return;
    if (state[BOMB] == FUSE) {
        set_state(BLAST, 24);
        style = RED;
        show(FIREBALL_ART);
    } else if (state[BOMB] == BLAST) {
        set_state(SMOKE, 12);
        show(PUFF);
    } else {
        state[BOMB] = 0;
        hide();
    }
}

void update_weapons(void)
{
    if (state[HERO] && !--busy_frames) state[HERO] = 0;
    if (state[SWORD]) update_sword();
    if (state[BEAM]) update_beam();
    if (state[BOMB]) update_bomb();
}

/* What the weapons take from the foe in `slot`. A beam is spent on the first that it meets. */
u8 weapon_damage(void)
{
    if (state[SWORD] == STRIKING && gap_to(SWORD) < 15) return SWORD_DAMAGE[sword];
    if (state[BOMB] == BLAST && gap_to(BOMB) < 24) return BOMB_DAMAGE;
    if (state[BEAM] == FLYING && gap_to(BEAM) < 12) {
        burst_beam();
        return SWORD_DAMAGE[sword];
    }
    return 0;
}
