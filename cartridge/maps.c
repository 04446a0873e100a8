/* The world. A room's id is 16 * row + column; rooms.c cuts the doors into a dungeon's walls.
 *
 *     outdoors        dungeon
 *     67 - 68         53 - 54
 *     |               |
 *     77              63
 *                     |
 *                72 - 73
 */

#include "game.h"

#pragma charmap('.', 0x12) /* GRASS */
#pragma charmap(' ', 0x13) /* FLAGSTONE */
#pragma charmap('@', 0x24) /* BLACK: a way underground */
#pragma charmap('T', 0xB0) /* TREE */
#pragma charmap('%', 0xB4) /* ROCK */
#pragma charmap('#', 0xB8) /* BRICKS */
#pragma charmap('O', 0xBC) /* PILLAR */

#define NO_DOORS {OPEN, OPEN, OPEN, OPEN}
#define NO_PRIZE NOTHING, 0, 0, 0

const Room CAVE_ROOM = {
    START_ROOM, NO_DOORS, {NOBODY}, WOODEN_SWORD, 120, 152, 0,
    "%%%%%%%%%%%%%%%%"
    "%%%%%%%%%%%%%%%%"
    "%%%%%%%%%%%%%%%%"
    "%%%%%      %%%%%"
    "%%%%        %%%%"
    "%%%% O    O %%%%"
    "%%%%        %%%%"
    "%%%%        %%%%"
    "%%%%%      %%%%%"
    "%%%%%%%  %%%%%%%"
    "%%%%%%%  %%%%%%%"
};

static const Room OVERWORLD[] = {
    {START_ROOM, NO_DOORS, {NOBODY}, NO_PRIZE,
     "TTTTTTTTTT..TTTT"
     "TTTTTT%%%%...TTT"
     "TT....%%%%....TT"
     "T.....%%@%.....T"
     "T..T...........T"
     "T..............T"
     "T...........T..T"
     "T....T.........T"
     "TT............TT"
     "TTTT........TTTT"
     "TTTTTTTTTTTTTTTT"},
    {0x67, NO_DOORS, {SPITTER, SPITTER, SPITTER}, NO_PRIZE,
     "TTTTTTTTTTTTTTTT"
     "TTTTTTTTTTTTTTTT"
     "TT............TT"
     "TT..T.....%...TT"
     "TT.....T......TT"
     "TT.............."
     "TT..%....T......"
     "TT............TT"
     "TT............TT"
     "TTTTTTTTTT..TTTT"
     "TTTTTTTTTT..TTTT"},
    {GATE_ROOM, NO_DOORS, {SPITTER, BAT, BAT}, NO_PRIZE,
     "TTTT%%%%%TTTTTTT"
     "TTTT%%%%%TTTTTTT"
     "TT..%%%%%.....TT"
     "TT..%%@%%.....TT"
     "TT..........T.TT"
     "..............TT"
     "....T.....T...TT"
     "TT............TT"
     "TT............TT"
     "TTTTTTTTTTTTTTTT"
     "TTTTTTTTTTTTTTTT"},
    {0}
};

#define WALLED(row1, row2, row3, row4, row5, row6, row7) \
    "################" "################" \
    "##" row1 "##" "##" row2 "##" "##" row3 "##" "##" row4 "##" "##" row5 "##" "##" row6 "##" "##" row7 "##" \
    "################" "################"

static const Room LEVEL_1[] = {
    {FIRST_HALL, {WALL, OPEN, OPEN, LOCKED}, {NOBODY}, NO_PRIZE, WALLED(
     "O          O",
     "            ",
     "        O   ",
     "            ",
     "        O   ",
     "            ",
     "O          O")},
    {0x72, {OPEN, WALL, WALL, WALL}, {GHOST, GHOST}, KEY, 176, 144, 1, WALLED(
     "            ",
     "  O         ",
     "      O     ",
     "            ",
     "      O     ",
     "  O         ",
     "            ")},
    {0x63, {WALL, WALL, LOCKED, SHUTTER}, {BLOB, SPITTER}, COMPASS, 120, 128, 0, WALLED(
     "            ",
     " OO      OO ",
     "            ",
     "            ",
     "            ",
     " OO      OO ",
     "            ")},
    {0x53, {SHUTTER, WALL, SHUTTER, WALL}, {BOSS}, HEART_CONTAINER, 176, 144, 1, WALLED(
     "O          O",
     "            ",
     "            ",
     "            ",
     "            ",
     "            ",
     "O          O")},
    {0x54, {WALL, OPEN, WALL, WALL}, {NOBODY}, TRIFORCE, 120, 144, 0, WALLED(
     "            ",
     "   O O  O   ",
     "         O  ",
     "         O  ",
     "         O  ",
     "   O O  O   ",
     "            ")},
    {0}
};

/* Writes out the dungeon's doors for Triforce, which checks routes against them. */
void list_doors(void)
{
    const Room *plan;
    for (plan = LEVEL_1; plan->id; ++plan) {
        west_east_doors[plan->id] = plan->doors[1] << 5 | plan->doors[0] << 2;
        north_south_doors[plan->id] = plan->doors[3] << 5 | plan->doors[2] << 2;
    }
}

/* A warp to a room that does not exist lands in the level's first. */
const Room *find_room(void)
{
    const Room *first = level ? LEVEL_1 : OVERWORLD;
    const Room *plan;
    for (plan = first; plan->id; ++plan) {
        if (plan->id == room) return plan;
    }
    room = first->id;
    return first;
}
