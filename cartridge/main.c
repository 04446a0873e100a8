/* The game's modes. Each lasts at least a frame, so that a scenario can warp by writing RAM between them. */

#include <string.h>
#include "game.h"

#define INTERLUDE_FRAMES 30

u8 pressed;
static u8 held;

void set_mode(u8 next)
{
    mode = next;
    running = 0;
    timer[HERO] = INTERLUDE_FRAMES;
}

static void place_hero(u8 x, u8 y, u8 direction)
{
    xs[HERO] = x;
    ys[HERO] = y;
    facing[HERO] = direction;
}

static void start_game(void)
{
    memset(&selected_item, 0, dungeon_flags + 0x80 - &selected_item);
    hearts = 0x22;
    partial_heart = 0xFF;
    bomb_limit = 8;
    level = 0;
    return_room = START_ROOM;
    set_mode(LOAD_LEVEL);
}

static void choose_room(void)
{
    room = level ? entrance : return_room;
    if (level) place_hero(LANE_X, SOUTH_EDGE, NORTH);
    else if (room == GATE_ROOM) place_hero(96, 125, SOUTH);
    else place_hero(LANE_X, LANE_Y, NORTH);
    set_mode(ENTER_ROOM);
}

static void leave_room(void)
{
    switch (facing[HERO]) {
    case EAST: room += 1; xs[HERO] = WEST_EDGE; break;
    case WEST: room -= 1; xs[HERO] = EAST_EDGE; break;
    case SOUTH: room += 16; ys[HERO] = NORTH_EDGE; break;
    case NORTH: room -= 16; ys[HERO] = SOUTH_EDGE; break;
    }
    if (level && room == FIRST_HALL + 16) {
        level = 0;
        set_mode(LOAD_LEVEL);
    } else {
        set_mode(ENTER_ROOM);
    }
}

static void go_underground(void)
{
    if (room == GATE_ROOM) {
        level = 1;
        set_mode(LOAD_LEVEL);
    } else {
        place_hero(112, 213, NORTH);
        set_mode(PLAY_IN_CAVE);
        draw_room(&CAVE_ROOM);
    }
}

static void change_scene(void)
{
    switch (mode) {
    case TITLE:
    case GAME_OVER:
        show_title();
        if (pressed & START) start_game();
        break;
    case LOAD_LEVEL:
        entrance = FIRST_HALL;
        if (level) {
            return_room = GATE_ROOM;
            list_doors();
        }
        set_mode(CHOOSE_ROOM);
        break;
    case CHOOSE_ROOM:
        choose_room();
        break;
    case ENTER_ROOM:
        set_mode(PLAY);
        draw_room(find_room());
        break;
    case PLAY:
    case PLAY_IN_CAVE:
        fill_room();
        running = 1;
        break;
    case LEAVE_ROOM:
        leave_room();
        break;
    case GO_UNDERGROUND:
        go_underground();
        break;
    case LEAVE_CAVE:
        place_hero(128, 125, SOUTH);
        set_mode(ENTER_ROOM);
        break;
    case DYING:
        slot = HERO;
        style = RED;
        show(PUFF);
        update_status();
        if (!--timer[HERO]) set_mode(GAME_OVER);
        break;
    case FANFARE:
        if (--timer[HERO]) break;
        level = 0;
        set_mode(LOAD_LEVEL);
        break;
    }
}

void play_frame(void)
{
    pressed = held ^ pad;
    pressed &= pad;
    held = pad;
    /* Nothing moves on the title screen, so the game is the same however long a console takes to start. */
    if (mode) ++frame_count;
    if (!running) {
        change_scene();
        return;
    }
    update_hero();
    if (!running) return;
    update_weapons();
    update_objects();
    if (!(frame_count & 3)) update_status();
}
