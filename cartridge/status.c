/* The one row of text above the room. */

#include <string.h>
#include "game.h"

#define ROW_WIDTH 32
#define MAX_HEARTS_SHOWN 10

#pragma charmap(' ', 0x24)
#pragma charmap('P', 0x14)
#pragma charmap('R', 0x15)
#pragma charmap('E', 0x16)
#pragma charmap('S', 0x17)
#pragma charmap('T', 0x18)
#pragma charmap('A', 0x19)
#pragma charmap('C', 0x1A)
#pragma charmap('I', 0x1B)

static u8 shown_hearts, shown_partial_heart, shown_keys, shown_bombs, shown_rupees, shown_sword, shown_compass;

void show_title(void)
{
    memcpy(status_row, "    PRACTICE     PRESS START    ", ROW_WIDTH);
    shown_hearts = 0;
    status_changed = 1;
}

static void write_count(u8 column, u8 icon, u8 count)
{
    u8 *cell = status_row + column;
    *cell = icon;
    if (count >= 100) *++cell = count / 100;
    if (count >= 10) *++cell = count / 10 % 10;
    *++cell = count % 10;
}

static void write_hearts(void)
{
    u8 heart, icon;
    u8 whole = hearts & 15;
    for (heart = 0; heart <= hearts >> 4 && heart < MAX_HEARTS_SHOWN; ++heart) {
        icon = heart < whole ? HEART_ICON : EMPTY_HEART_ICON;
        if (heart == whole && partial_heart) icon = partial_heart >= 0x80 ? HEART_ICON : HALF_HEART_ICON;
        status_row[2 + heart] = icon;
    }
}

void update_status(void)
{
    if (hearts == shown_hearts && partial_heart == shown_partial_heart && keys == shown_keys && bombs == shown_bombs
        && rupees == shown_rupees && sword == shown_sword && compass == shown_compass) return;
    memset(status_row, BLACK, ROW_WIDTH);
    shown_hearts = hearts;
    shown_partial_heart = partial_heart;
    write_hearts();
    write_count(13, KEY_ICON, shown_keys = keys);
    write_count(17, BOMB_ICON, shown_bombs = bombs);
    write_count(21, RUPEE_ICON, shown_rupees = rupees);
    shown_sword = sword;
    shown_compass = compass;
    if (sword) status_row[26] = SWORD_ICON;
    if (compass) status_row[28] = COMPASS_ICON;
    status_changed = 1;
}
