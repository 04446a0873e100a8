/* What foes drop, and the prize that a room holds. */

#include "game.h"

#define PICKUP_GAP 9
#define SETTLED 0xF0 /* a drop can be taken once its life is below this */

static const u8 DROPS[] = {HEART, HEART, RUPEE, FIVE_RUPEES, BOMBS, NOTHING, NOTHING, NOTHING};

static void show_item(u8 item)
{
    u8 picture;
    style = GOLD;
    switch (item) {
    case BOMBS: style = BLUE; picture = BOMB_ART; break;
    case WOODEN_SWORD: picture = SWORD_NORTH; break;
    case FIVE_RUPEES: style = BLUE; picture = RUPEE_ART; break;
    case RUPEE: picture = RUPEE_ART; break;
    case COMPASS: style = RED; picture = COMPASS_ART; break;
    case KEY: picture = KEY_ART; break;
    case HEART: style = RED; picture = HEART_ART; break;
    case HEART_CONTAINER: style = RED; picture = CONTAINER_ART; break;
    default: picture = TRIFORCE_ART;
    }
    show(picture);
}

static u8 add_up_to(u8 limit, u8 count, u8 more)
{
    return count + more > limit ? limit : count + more;
}

static void take(u8 item)
{
    hide();
    switch (item) {
    case BOMBS: bombs = add_up_to(bomb_limit, bombs, 4); selected_item = 1; break;
    case WOODEN_SWORD: if (!sword) sword = 1; break;
    case FIVE_RUPEES: rupees = add_up_to(255, rupees, 5); break;
    case RUPEE: rupees = add_up_to(255, rupees, 1); break;
    case COMPASS: compass |= 1; break;
    case KEY: ++keys; break;
    case HEART:
        if (hearts >> 4 == (hearts & 15)) partial_heart = 0xFF;
        else ++hearts;
        break;
    case HEART_CONTAINER: if (hearts < 0xF0) hearts += 0x11; break;
    case TRIFORCE:
        triforce |= 1;
        hearts = hearts & 0xF0 | hearts >> 4;
        partial_heart = 0xFF;
        set_mode(FANFARE);
        break;
    }
}

/* The dead foe in `slot` becomes a drop, or nothing. */
void leave_drop(void)
{
    u8 item = DROPS[roll() & 7];
    type[slot] = item == NOTHING ? 0 : DROP;
    state[slot] = item;
    drop_life[slot] = 0xFF;
    if (item != NOTHING) show_item(item);
}

/* Items are measured from 3 pixels below the hero's position. */
static u8 hero_reaches(void)
{
    u8 distance;
    ys[HERO] += 3;
    distance = gap_to(HERO);
    ys[HERO] -= 3;
    return distance < PICKUP_GAP;
}

void update_drop(void)
{
    if (!--drop_life[slot]) {
        type[slot] = 0;
        hide();
    } else if (drop_life[slot] < SETTLED && running && hero_reaches()) {
        type[slot] = 0;
        take(state[slot]);
    }
}

void show_prize(void)
{
    u8 own = slot;
    slot = PRIZE;
    show_item(prize);
    slot = own;
}

void update_prize(void)
{
    if (state[PRIZE] && wares[1] == NOTHING) return;
    slot = PRIZE;
    if (!hero_reaches()) return;
    state[PRIZE] = wares[1] = NOTHING;
    *flags |= ITEM_TAKEN;
    take(prize);
}
