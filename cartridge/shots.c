/* Pellets, which the shield stops when the hero faces them, and fireballs, which need the magic shield. */

#include "game.h"

#define BOUNCING 0x30
#define SPEED 3 /* pixels a tick */

static u8 speed_x[LAST_OBJECT + 1], speed_y[LAST_OBJECT + 1];

/* The foe in `slot` fires the way it faces, and `spread` pixels a tick to the side, if a slot is free. */
void shoot(u8 shot, u8 spread)
{
    u8 spare;
    u8 aim = facing[slot];
    for (spare = LAST_OBJECT; type[spare]; ) {
        if (!--spare) return;
    }
    type[spare] = shot;
    state[spare] = FLYING;
    facing[spare] = aim;
    xs[spare] = xs[slot];
    ys[spare] = ys[slot];
    speed_x[spare] = aim & SIDEWAYS ? STEP_X[aim] * SPEED : spread;
    speed_y[spare] = aim & SIDEWAYS ? spread : STEP_Y[aim] * SPEED;
}

static void vanish(void)
{
    type[slot] = 0;
    hide();
}

static void strike_hero(void)
{
    if (state[HERO] || facing[HERO] != OPPOSITE[facing[slot]] || type[slot] == FIREBALL && !magic_shield) {
        hurt_hero(1);
        vanish();
        return;
    }
    shield_sound = 1;
    timer[HERO] = 9;
    state[slot] = BOUNCING;
    timer[slot] = 8;
    speed_x[slot] = STEP_X[facing[HERO]];
    speed_y[slot] = STEP_Y[facing[HERO]];
}

void update_shot(void)
{
    u8 x, y;
    x = xs[slot];
    x += speed_x[slot];
    xs[slot] = x;
    y = ys[slot];
    y += speed_y[slot];
    ys[slot] = y;
    style = RED;
    if (type[slot] == PELLET) show(PELLET_ART);
    else show(FIREBALL_ART);
    if (x < WEST_WALL - 8 || x > EAST_WALL + 8 || y < NORTH_WALL - 8 || y > SOUTH_WALL + 8) {
        vanish();
    } else if (state[slot] == BOUNCING) {
        if (!--timer[slot]) vanish();
    } else if (gap_to(HERO) < 9) {
        strike_hero();
    }
}
