/* What the parts of the game share. State is global and one byte wide, which cc65 compiles best. */

typedef unsigned char u8;

enum Mode {
    TITLE = 0, LOAD_LEVEL = 2, CHOOSE_ROOM = 3, ENTER_ROOM = 4, PLAY = 5, LEAVE_ROOM = 6, GAME_OVER = 8,
    LEAVE_CAVE = 0x0A, PLAY_IN_CAVE = 0x0B, GO_UNDERGROUND = 0x10, DYING = 0x11, FANFARE = 0x12
};

/* The pad's arrows are the same bits as the directions. */
enum Button { EAST = 1, WEST = 2, SOUTH = 4, NORTH = 8, START = 0x10, BUTTON_B = 0x40, BUTTON_A = 0x80 };
#define SIDEWAYS (EAST | WEST)

enum Slot {
    HERO = 0, LAST_OBJECT = 8, BOSS_PARTS = 9, SWORD = 0x0D, BEAM = 0x0E, BOMB = 0x10, PRIZE = 0x13
};
enum WeaponState { RAISED = 1, STRIKING = 2, FLYING = 0x10, BURSTING = 0x11, FUSE = 0x12, BLAST = 0x13, SMOKE = 0x14 };
enum Type { PELLET = 0x53, FIREBALL = 0x55, DROP = 0x60 };
enum Foe { NOBODY, SPITTER, GHOST, BLOB, BAT, BOSS };
enum Item {
    BOMBS = 0x00, WOODEN_SWORD = 0x01, FIVE_RUPEES = 0x0F, COMPASS = 0x16, RUPEE = 0x18, KEY = 0x19,
    HEART_CONTAINER = 0x1A, TRIFORCE = 0x1B, HEART = 0x22, NOTHING = 0xFF
};
enum Door { OPEN = 0, WALL = 1, LOCKED = 5, SHUTTER = 7 };
enum RoomFlag { ITEM_TAKEN = 0x10, VISITED = 0x20, CLEARED = 0xC0 };

/* The tiles of art.s. Those from TREE on are solid. */
enum Tile {
    HEART_ICON = 10, HALF_HEART_ICON, EMPTY_HEART_ICON, KEY_ICON, BOMB_ICON, RUPEE_ICON, SWORD_ICON, COMPASS_ICON,
    GRASS, FLAGSTONE, LETTERS, BLACK = 0x24,
    HERO_SOUTH = 0x28, HERO_NORTH = 0x2C, HERO_EAST = 0x30, SWORD_NORTH = 0x34, SWORD_EAST = 0x38, BOMB_ART = 0x3C,
    PUFF = 0x40, PELLET_ART = 0x44, FIREBALL_ART = 0x48,
    SPITTER_ART = 0x4C, GHOST_ART = 0x50, BLOB_ART = 0x54, BAT_ART = 0x58, BOSS_TOP = 0x5C, BOSS_BOTTOM = 0x60,
    HEART_ART = 0x64, RUPEE_ART = 0x68, KEY_ART = 0x6C, COMPASS_ART = 0x70, CONTAINER_ART = 0x74, TRIFORCE_ART = 0x78,
    TREE = 0xB0, ROCK = 0xB4, BRICKS = 0xB8, PILLAR = 0xBC, LOCK = 0xC0, BARS = 0xC4
};
enum Style { BLUE, RED, GOLD, PINK, MIRRORED = 0x40, UPSIDE_DOWN = 0x80 };
enum Scenery { OUTDOORS, CAVE, DUNGEON };

/* Where the hero can stand: the screen's edges, the floor inside a dungeon's walls, and the lanes of its doors. */
enum Bound {
    WEST_EDGE = 0, EAST_EDGE = 240, NORTH_EDGE = 61, SOUTH_EDGE = 221,
    WEST_WALL = 32, EAST_WALL = 208, NORTH_WALL = 93, SOUTH_WALL = 189, LANE_X = 120, LANE_Y = 141
};

enum Landmark { START_ROOM = 0x77, GATE_ROOM = 0x68, FIRST_HALL = 0x73 };
#define MAX_FOES 4
#define TILE_ROWS 22

typedef struct {
    u8 id;
    u8 doors[4]; /* east, west, south, north */
    u8 foes[MAX_FOES];
    u8 prize, prize_x, prize_y, prize_is_hidden; /* a hidden prize appears when the last foe dies */
    const char *blocks;
} Room;

/* ram.s */
extern u8 level, running, mode, frame_count, room, open_doors, grid_offset, return_room, shield_sound, entrance;
extern u8 timer[], xs[], ys[], facing[], state[], type[], drop_life[], phase[], hit_points[], invincible[];
extern u8 prize, knockback, knockback_left, wares[];
extern u8 selected_item, sword, bombs, ring, compass, rupees, keys, hearts, partial_heart, triforce;
extern u8 magic_key, magic_shield, bomb_limit;
extern u8 overworld_flags[], dungeon_flags[], north_south_doors[], west_east_doors[], tiles[];
extern u8 status_row[], block_queue[];

/* console.s */
extern u8 slot, style, pad, queued, status_changed;
void set_palette(u8 scenery);
void draw_map(const char *blocks);
void show(u8 picture);
void hide(void);
u8 gap_to(u8 other);
u8 roll(void);

/* main.c */
extern u8 pressed;
void set_mode(u8 next);

/* status.c */
void show_title(void);
void update_status(void);

/* maps.c */
extern const Room CAVE_ROOM;
void list_doors(void);
const Room *find_room(void);

/* rooms.c */
extern const u8 STEP_X[], STEP_Y[], OPPOSITE[];
extern u8 *flags;
const u8 *tile_under_slot(void);
void draw_room(const Room *plan);
void fill_room(void);
void clear_room(void);
u8 pass_door(u8 direction);

/* hero.c */
void update_hero(void);
void hurt_hero(u8 half_hearts);

/* weapons.c */
void use_weapon(void);
void update_weapons(void);
u8 weapon_damage(void);

/* foes.c */
void spawn_foes(const u8 *foes);
void update_objects(void);
u8 direction_to_hero(void);

/* shots.c */
void shoot(u8 shot, u8 spread);
void update_shot(void);

/* items.c */
void leave_drop(void);
void update_drop(void);
void show_prize(void);
void update_prize(void);
