/* Foes walk from block to block. Each object moves on every second frame, a tick, which halves the work. */

#include "game.h"

#define CLOUD 1
#define DYING_PHASE 0x10
#define INVINCIBLE_TICKS 16
#define AIMING_TICKS 12
#define SPAWN_GAP 56

/* Indexed by Foe. The types are those of Zelda's nearest enemies; chances are in 256ths, at each block. */
/*                                 SPITTER      GHOST      BLOB      BAT      BOSS */
static const u8 TYPE[] =       {0, 0x07,        0x2A,      0x13,     0x1B,    0x3D};
static const u8 HIT_POINTS[] = {0, 0x10,        0x20,      0x30,     0x10,    0x60};
static const u8 HALF_HEARTS[] = {0, 1,          1,         2,        1,       3};
static const u8 REACH[] =      {0, 9,           9,         9,        9,       12};
static const u8 IS_FAST[] =    {0, 0,           0,         0,        1,       0};
static const u8 CHASES[] =     {0, 64,          208,       160,      32,      96};
static const u8 SHOOTS[] =     {0, 96,          0,         0,        0,       64};
static const u8 PICTURE[] =    {0, SPITTER_ART, GHOST_ART, BLOB_ART, BAT_ART, BOSS_TOP};
static const u8 STYLE[] =      {0, RED,         RED,       PINK,     BLUE,    PINK};

static const u8 DIRECTIONS[] = {EAST, WEST, SOUTH, NORTH};

static u8 foes[LAST_OBJECT + 1];
static u8 foe, foes_left, heading;

static u8 is_ground(u8 tile)
{
    return tile < BLACK;
}

void spawn_foes(const u8 *wanted)
{
    for (foes_left = 0; foes_left < MAX_FOES && wanted[foes_left]; ++foes_left) {
        foe = wanted[foes_left];
        slot = foes_left + 1;
        do {
            xs[slot] = roll() & 0xF0;
            ys[slot] = NORTH_WALL + (roll() & 0x70);
        } while (xs[slot] < WEST_WALL || xs[slot] > EAST_WALL || ys[slot] > SOUTH_WALL || gap_to(HERO) < SPAWN_GAP
                 || !is_ground(*tile_under_slot()));
        foes[slot] = foe;
        type[slot] = TYPE[foe];
        hit_points[slot] = HIT_POINTS[foe];
        facing[slot] = SOUTH;
        invincible[slot] = 0;
        phase[slot] = CLOUD;
        timer[slot] = 8 + (roll() & 7);
    }
}

u8 direction_to_hero(void)
{
    u8 gap = gap_to(HERO);
    if ((u8)(xs[slot] + gap) == xs[HERO] && xs[slot] < xs[HERO]) return EAST;
    if ((u8)(xs[slot] - gap) == xs[HERO] && xs[slot] > xs[HERO]) return WEST;
    return ys[slot] < ys[HERO] ? SOUTH : NORTH;
}

/* Foes keep to the middle of the screen, so the ways in are safe. */
static u8 can_walk(void)
{
    register const u8 *tile = tile_under_slot() - 2 * TILE_ROWS;
    switch (heading) {
    case EAST: return xs[slot] != EAST_WALL && is_ground(tile[4 * TILE_ROWS]);
    case WEST: return xs[slot] != WEST_WALL && is_ground(tile[0]);
    case SOUTH: return ys[slot] != SOUTH_WALL && is_ground(tile[2 * TILE_ROWS + 2]);
    default: return ys[slot] != NORTH_WALL && is_ground(tile[2 * TILE_ROWS - 2]);
    }
}

static void fire(void)
{
    if (foe != BOSS) {
        shoot(PELLET, 0);
        return;
    }
    shoot(FIREBALL, 0);
    shoot(FIREBALL, 1);
    shoot(FIREBALL, 255);
}

/* On a block a foe picks its way, or stops to aim. While `timer` runs it stands still, and then it fires. */
static void walk(void)
{
    if (timer[slot]) {
        if (!--timer[slot]) fire();
        return;
    }
    heading = facing[slot];
    if (!(xs[slot] & 15) && (ys[slot] & 15) == 13) {
        if (!state[slot] && roll() < SHOOTS[foe]) {
            facing[slot] = direction_to_hero();
            timer[slot] = AIMING_TICKS;
            state[slot] = 1; /* it walks on before it shoots again */
            return;
        }
        if (roll() < CHASES[foe]) heading = direction_to_hero();
        else heading = DIRECTIONS[roll() & 3];
        if (!can_walk()) return;
        facing[slot] = heading;
        state[slot] = 0;
    }
    if (heading & SIDEWAYS) {
        heading = STEP_X[heading];
        if (IS_FAST[foe]) heading <<= 1;
        heading += xs[slot];
        xs[slot] = heading;
    } else {
        heading = STEP_Y[heading];
        if (IS_FAST[foe]) heading <<= 1;
        heading += ys[slot];
        ys[slot] = heading;
    }
}

/* The boss is four pictures around its position, drawn through slots that hold no object. */
static void show_boss(void)
{
    u8 own = slot;
    xs[BOSS_PARTS] = xs[BOSS_PARTS + 1] = xs[slot] - 8;
    xs[BOSS_PARTS + 2] = xs[BOSS_PARTS + 3] = xs[slot] + 8;
    ys[BOSS_PARTS] = ys[BOSS_PARTS + 2] = ys[slot] - 8;
    ys[BOSS_PARTS + 1] = ys[BOSS_PARTS + 3] = ys[slot] + 8;
    slot = BOSS_PARTS;
    show(BOSS_TOP);
    ++slot;
    show(BOSS_BOTTOM);
    style |= MIRRORED;
    ++slot;
    show(BOSS_TOP);
    ++slot;
    show(BOSS_BOTTOM);
    slot = own;
}

static void wound(u8 damage)
{
    u8 own = slot;
    invincible[slot] = INVINCIBLE_TICKS;
    if (damage < hit_points[slot]) {
        hit_points[slot] -= damage;
        return;
    }
    hit_points[slot] = 0;
    phase[slot] = DYING_PHASE;
    timer[slot] = 10;
    if (foe != BOSS) return;
    for (slot = BOSS_PARTS; slot < BOSS_PARTS + 4; ++slot) hide();
    slot = own;
}

static void update_puff(void)
{
    u8 died;
    if (--timer[slot]) {
        show(PUFF);
        return;
    }
    hide();
    died = phase[slot] == DYING_PHASE;
    phase[slot] = 0;
    if (!died) return;
    leave_drop();
    if (!--foes_left) clear_room();
}

static void update_foe(void)
{
    u8 damage;
    foe = foes[slot];
    style = STYLE[foe];
    if (phase[slot]) {
        update_puff();
        return;
    }
    if (invincible[slot]) {
        /* A wound stops all but the boss for a moment. */
        style ^= --invincible[slot] & 1;
        if (foe == BOSS) walk();
    } else {
        walk();
        damage = weapon_damage();
        if (damage) {
            wound(damage);
            return;
        }
    }
    if (gap_to(HERO) < REACH[foe]) hurt_hero(HALF_HEARTS[foe]);
    if (timer[slot]) style = GOLD;
    if (foe == BOSS) show_boss();
    else show(PICTURE[foe]);
}

void update_objects(void)
{
    u8 object;
    slot = frame_count & 1;
    ++slot;
    do {
        object = type[slot];
        if (object) {
            if (object < PELLET) update_foe();
            else if (object == DROP) update_drop();
            else update_shot();
        }
        ++slot;
    } while (++slot <= LAST_OBJECT);
}
