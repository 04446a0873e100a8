"""Every address that Triforce reads or writes. Nothing else holds a RAM number."""

from typing import Final

# The stack, the sprite list and the video buffer hold copies of the ROM's bytes, so traces zero them.
UNPUBLISHED_START: Final = 0x100
UNPUBLISHED_END: Final = 0x33F

LEVEL: Final = 0x10
MODE_RUNNING: Final = 0x11
MODE: Final = 0x12
SUBMODE: Final = 0x13
FRAME_COUNTER: Final = 0x15
RANDOM: Final = 0x18
RANDOM_SIZE: Final = 13
WHISTLE_TIMER: Final = 0x3C
SWORD_BLOCKED: Final = 0x4C
UNDERGROUND_EXIT: Final = 0x5A
LADDER_SLOT: Final = 0x64  # 0 unless it is out
ROOM_ITEM: Final = 0xAB  # which, whether it shows or not
PAUSED: Final = 0xE0
ITEM_MENU: Final = 0xE1
ROOM: Final = 0xEB
OPEN_DOORS: Final = 0xEE
BOOT_MARK: Final = 0xF5
ITEM_LIFTED: Final = 0x505
ITEM_LIFT_TIMER: Final = 0x506
ROOM_LIGHTING: Final = 0x51E
FIRST_SOLID_TILE: Final = 0x34A
ROOM_KILLS: Final = 0x34F
SPAWN_CYCLE: Final = 0x524
OVERWORLD_RETURN_ROOM: Final = 0x526
DROP_CYCLE: Final = 0x52A
SWORD_CURSED: Final = 0x52E
SOUND_EFFECT: Final = 0x605
WARES: Final = 0x422  # three
PRICES: Final = 0x430  # of those
ROOM_TRIGGER: Final = 0x4CD
GLEEOK_LOST_HEADS: Final = 0x511  # a bit each
HELD_BY_LIKE_LIKE: Final = 0x512
CANDLE_USED: Final = 0x513
GLEEOK_HEADS: Final = ((0x43C, 0x449), (0x456, 0x463), (0x470, 0x47D), (0x399, 0x3C1))  # each one's X and Y
POND_DRAINED: Final = 0x51A
WHISTLE_BLOWN: Final = 0x51B
MAZE_STEP: Final = 0x52F

# Arrays with an entry per object slot. Link is slot 0.
TIMER: Final = 0x28
STUN: Final = 0x3D
X: Final = 0x70
Y: Final = 0x84
FACING: Final = 0x98
STATE: Final = 0xAC
KNOCKBACK: Final = 0xC0
TYPE: Final = 0x34F
GRID_OFFSET: Final = 0x394
DROP_LIFE: Final = 0x3A8
PHASE: Final = 0x405
GANON_DEATH: Final = 0x42C
BOMBS_SWALLOWED: Final = 0x437
FLIGHT: Final = 0x444
GOHMA_EYE: Final = 0x46B
HIT_POINTS: Final = 0x485
UNPLACED: Final = 0x492
INVINCIBLE: Final = 0x4F0

FIRST_OBJECT_SLOT: Final = 1
LAST_OBJECT_SLOT: Final = 11
GLEEOK_HEAD_SLOT: Final = 5  # the heads take turns in it, and share its hit points
SECRET_SLOT: Final = 11  # a block to push, or what hides a cave
BEAM_SLOT: Final = 0x0E
BOOMERANG_SLOT: Final = 0x0F
FIRST_BOMB_SLOT: Final = 0x10
SECOND_BOMB_SLOT: Final = 0x11
ARROW_SLOT: Final = 0x12
ROOM_ITEM_SLOT: Final = 0x13

SELECTED_ITEM: Final = 0x656
SWORD: Final = 0x657
BOMBS: Final = 0x658
ARROWS: Final = 0x659
BOW: Final = 0x65A
CANDLE: Final = 0x65B
WHISTLE: Final = 0x65C
FOOD: Final = 0x65D
POTION: Final = 0x65E
MAGIC_ROD: Final = 0x65F
RAFT: Final = 0x660
BOOK: Final = 0x661
RING: Final = 0x662
LADDER: Final = 0x663
MAGIC_KEY: Final = 0x664
POWER_BRACELET: Final = 0x665
LETTER: Final = 0x666
COMPASS: Final = 0x667
MAP: Final = 0x668
LEVEL_9_COMPASS: Final = 0x669
LEVEL_9_MAP: Final = 0x66A
CLOCK: Final = 0x66C
RUPEES: Final = 0x66D
KEYS: Final = 0x66E
HEARTS: Final = 0x66F
PARTIAL_HEART: Final = 0x670
TRIFORCE: Final = 0x671
TRIFORCE_OF_POWER: Final = 0x672
BOOMERANG: Final = 0x674
MAGIC_BOOMERANG: Final = 0x675
MAGIC_SHIELD: Final = 0x676
BOMB_LIMIT: Final = 0x67C
RUPEES_TO_ADD: Final = 0x67D
RUPEES_TO_SUBTRACT: Final = 0x67E

# A byte per room.
OVERWORLD_ROOM_FLAGS: Final = 0x67F
LEVELS_1_TO_6_ROOM_FLAGS: Final = 0x6FF
LEVELS_7_TO_9_ROOM_FLAGS: Final = 0x77F

# Cartridge RAM, which traces never hold.
TILES: Final = 0x6530
NORTH_SOUTH_DOORS: Final = 0x687E
WEST_EAST_DOORS: Final = 0x68FE
DUNGEON_ENTRANCE: Final = 0x6BAD
# The same tables mean other things for a cellar, and on the overworld.
LEFT_LADDER: Final = NORTH_SOUTH_DOORS
RIGHT_LADDER: Final = WEST_EAST_DOORS
CELLAR_EXIT: Final = 0x697E
LAYOUTS: Final = 0x69FE
ROOM_ITEMS: Final = 0x6A7E
CAVE_EXIT_X: Final = NORTH_SOUTH_DOORS
CAVES: Final = WEST_EAST_DOORS
CAVE_WARES: Final = ROOM_ITEMS
CAVE_PRICES: Final = CAVE_WARES + 60
CAVE_EXIT_Y: Final = 0x6AFE
