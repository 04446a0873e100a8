"""Readers of one RAM row: a 1-D array of bytes that starts at address 0."""

import re
from enum import IntEnum
from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import Mode

Ram = NDArray[np.uint8]

HEART: Final = 256  # health is counted in 256ths of a heart
CAVE_BIT: Final = 1 << 8  # of a place
LEVEL_SHIFT: Final = 9
PLACES: Final = 16 << LEVEL_SHIFT
START_PLACE: Final = 0x77  # the start screen, whose cave holds the sword
SWORD_CAVE: Final = START_PLACE | CAVE_BIT
BEAM_FLYING, BEAM_BURSTING = 0x10, 0x11  # states of the beam's slot
_HEART_DROP, _FAIRY_DROP = 0x22, 0x23


class Type(IntEnum):
    """The object types that a rule singles out."""

    RED_DARKNUT = 0x0B
    BLUE_DARKNUT = 0x0C
    BLUE_LEEVER = 0x0F
    RED_LEEVER = 0x10
    ZORA = 0x11
    VIRE = 0x12
    ZOL = 0x13
    SMALL_DIGDOGGER = 0x18
    BOULDER_SOURCE = 0x1F
    BOULDER = 0x20
    RED_WIZZROBE = 0x24
    PATRA_EYE = 0x25
    OTHER_PATRA_EYE = 0x26
    WALLMASTER = 0x27
    FIRST_BUBBLE = 0x2B
    LAST_BUBBLE = 0x2D
    WHIRLWIND = 0x2E
    POND_FAIRY = 0x2F
    DODONGO_OF_THREE = 0x31
    DODONGO = 0x32
    BLUE_GOHMA = 0x33
    RED_GOHMA = 0x34
    RUPEE_HOARD = 0x35
    HUNGRY_GORIYA = 0x36
    ZELDA = 0x37
    DIGDOGGER = 0x38
    LONE_DIGDOGGER = 0x39
    MANHANDLA = 0x3C
    AQUAMENTUS = 0x3D
    GANON = 0x3E
    GUARD_FIRE = 0x3F
    FIRE = 0x40
    FIRST_GLEEOK = 0x42  # with one head
    LAST_GLEEOK = 0x45
    LOOSE_HEAD = 0x46
    PATRA = 0x47
    LAST_ENEMY = 0x48  # the other Patra
    BLADE_TRAP = 0x49
    FIRST_PROJECTILE = 0x53
    LAST_PROJECTILE = 0x5C
    DEAD_SEGMENT = 0x5D
    DROP = 0x60
    LOOSE_ROCK = 0x62
    WEAK_WALL = 0x63
    DRY_BUSH = 0x64
    LOOSE_GRAVE = 0x65
    LOOSE_BLOCK = 0x68


_IS_ENEMY: Final = (np.arange(256) > 0) & (np.arange(256) <= Type.LAST_ENEMY.value)
_IS_ENEMY[[Type.WHIRLWIND, Type.POND_FAIRY, Type.RUPEE_HOARD, Type.HUNGRY_GORIYA, Type.ZELDA]] = False
_IS_ENEMY[[Type.GUARD_FIRE, Type.FIRE]] = False

ITEM_ADDRESSES: Final = {
    "sword": at.SWORD,
    "arrows": at.ARROWS,
    "bow": at.BOW,
    "candle": at.CANDLE,
    "whistle": at.WHISTLE,
    "food": at.FOOD,
    "potion": at.POTION,
    "magic_rod": at.MAGIC_ROD,
    "raft": at.RAFT,
    "book": at.BOOK,
    "ring": at.RING,
    "ladder": at.LADDER,
    "magic_key": at.MAGIC_KEY,
    "power_bracelet": at.POWER_BRACELET,
    "letter": at.LETTER,
    "boomerang": at.BOOMERANG,
    "compass": at.COMPASS,
    "map": at.MAP,
    "rupees": at.RUPEES,
    "heart-container": at.HEARTS,
    "triforce": at.TRIFORCE,
    "bombs": at.BOMBS,
    "keys": at.KEYS,
}
ITEMS: Final = tuple(ITEM_ADDRESSES)
_ADDRESS_OF_ITEM: Final = np.array(list(ITEM_ADDRESSES.values()))
_BITS_SET: Final = np.array([value.bit_count() for value in range(256)])


@compiled
def byte(ram: Ram, address: int) -> int:
    """A byte as a signed integer. numba keeps arithmetic on bytes unsigned, so their differences would wrap."""
    return np.int64(ram[address])  # type: ignore[return-value]


@compiled
def containers(ram: Ram) -> int:
    return (byte(ram, at.HEARTS) >> 4) + 1


@compiled
def health(ram: Ram) -> int:
    """In 256ths of a heart. Full health is one short of `containers * HEART`, and 0 can be alive."""
    held = (byte(ram, at.HEARTS) & 15) * HEART + byte(ram, at.PARTIAL_HEART)
    return min(held, containers(ram) * HEART - 1)


@compiled
def in_cave(ram: Ram) -> bool:
    """Cellars count as caves."""
    mode = ram[at.MODE]
    return mode == Mode.CELLAR or mode == Mode.CAVE or mode == Mode.SHORTCUT_CAVE


@compiled
def place(ram: Ram) -> int:
    """Level, cave and room in one number. It means something only while Link has control."""
    return byte(ram, at.LEVEL) << LEVEL_SHIFT | CAVE_BIT * in_cave(ram) | byte(ram, at.ROOM)


def is_zelda(ram: Ram) -> bool:
    """Tells the real game, which leaves a mark as it boots, from the practice cartridge."""
    return bool(ram[at.BOOT_MARK] == 0x5A)


def place_name(where: int) -> str:
    level, room = where >> LEVEL_SHIFT, f"room 0x{where & CAVE_BIT - 1:02X}"
    return f"{f'level {level}' if level else 'overworld'} {room}{' cave' if where & CAVE_BIT else ''}"


def named_place(name: str) -> int | None:
    """The reverse of `place_name`."""
    match = re.fullmatch(r"(?:level ([1-9])|overworld) room 0x([0-7][0-9A-F])( cave)?", name)
    return int(match[1] or 0) << LEVEL_SHIFT | CAVE_BIT * bool(match[3]) | int(match[2], 16) if match else None


@compiled
def is_enemy(ram: Ram, slot: int) -> bool:
    """Ganon's ashes keep his type, and are none."""
    kind = ram[at.TYPE + slot]
    return _IS_ENEMY[kind] and not (kind == Type.GANON and ram[at.GANON_DEATH + slot])


@compiled
def find(ram: Ram, first: int, last: int) -> int:
    """The first slot whose type is in this range, or 0."""
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if first <= ram[at.TYPE + slot] <= last:
            return slot
    return 0


@compiled
def is_dying(ram: Ram, slot: int) -> bool:
    return 0x10 <= ram[at.PHASE + slot] <= 0x13


@compiled
def is_active(ram: Ram, slot: int) -> bool:
    """Whether the slot holds an enemy that is out and about: not dying, hidden or still appearing."""
    if not is_enemy(ram, slot) or is_dying(ram, slot):
        return False
    kind, state = ram[at.TYPE + slot], ram[at.STATE + slot]
    if Type.BLUE_LEEVER <= kind <= Type.RED_LEEVER:
        return state == 3
    if kind == Type.ZORA:
        return 2 <= state <= 4
    if kind == Type.WALLMASTER:
        return state == 1
    return ram[at.PHASE + slot] == 0


@compiled
def is_projectile(ram: Ram, slot: int) -> bool:
    return Type.FIRST_PROJECTILE <= ram[at.TYPE + slot] <= Type.LAST_PROJECTILE


@compiled
def is_drop(ram: Ram, slot: int) -> bool:
    return ram[at.TYPE + slot] == Type.DROP


@compiled
def hearts_in_drop(ram: Ram, slot: int) -> int:
    """How much a drop heals."""
    item = ram[at.STATE + slot]
    return 1 if item == _HEART_DROP else 3 if item == _FAIRY_DROP else 0


@compiled
def beam_ready(ram: Ram) -> bool:
    """Whether a swing now would fire a beam."""
    if ram[at.SWORD] == 0 or health(ram) < containers(ram) * HEART - HEART // 2:
        return False
    if BEAM_FLYING <= ram[at.STATE + at.BEAM_SLOT] <= BEAM_BURSTING:
        return False
    margin = 16 if ram[at.LEVEL] else 0
    return 0x07 + margin <= ram[at.X] <= 0xE8 - margin and 0x45 + margin <= ram[at.Y] <= 0xD5 - margin


@compiled
def item_value(ram: Ram, index: int) -> int:
    """How many of `ITEMS[index]` Link has, or which grade. It rises exactly once per pickup."""
    address = _ADDRESS_OF_ITEM[index]
    value = byte(ram, address)
    if address == at.RUPEES:  # counting those that are still ticking into the counter
        return min(max(value + byte(ram, at.RUPEES_TO_ADD) - byte(ram, at.RUPEES_TO_SUBTRACT), 0), 255)
    if address == at.HEARTS:
        return containers(ram)
    if address == at.LETTER:  # 2 is a letter that has been shown
        return min(value, 1)
    if address == at.BOOMERANG:
        return 2 if ram[at.MAGIC_BOOMERANG] else min(value, 1)
    if address == at.COMPASS:
        return _BITS_SET[value] + (ram[at.LEVEL_9_COMPASS] != 0)
    if address == at.MAP:
        return _BITS_SET[value] + (ram[at.LEVEL_9_MAP] != 0)
    if address == at.TRIFORCE:
        return _BITS_SET[value] + (ram[at.TRIFORCE_OF_POWER] != 0)
    return value
