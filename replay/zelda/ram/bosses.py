"""The enemies that a plain blow does not hurt, or does not hurt where they stand."""

from typing import Final

from data.compiled import compiled, variable
from replay.zelda.actions import DIRECTION_BITS, NO_TOOL, Direction, Tool
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import Ram, Type, byte, find

BOSSES: Final = frozenset(
    {
        *range(Type.DODONGO_OF_THREE, Type.RED_GOHMA + 1),
        *(Type.DIGDOGGER, Type.LONE_DIGDOGGER, Type.MANHANDLA, Type.AQUAMENTUS, Type.GANON),
        *range(Type.FIRST_GLEEOK, Type.LAST_GLEEOK + 1),
        *(Type.PATRA, Type.LAST_ENEMY),
    }
)
_LATER_HEAD: Final = 6  # hit points


@compiled
def is_gleeok(ram: Ram, slot: int) -> bool:
    return Type.FIRST_GLEEOK <= ram[at.TYPE + slot] <= Type.LAST_GLEEOK


@compiled
def is_dodongo(ram: Ram, slot: int) -> bool:
    return Type.DODONGO_OF_THREE <= ram[at.TYPE + slot] <= Type.DODONGO


@compiled
def is_gohma(ram: Ram, slot: int) -> bool:
    return Type.BLUE_GOHMA <= ram[at.TYPE + slot] <= Type.RED_GOHMA


@compiled
def weak_slot(ram: Ram, slot: int) -> int:
    """The slot whose position a blow must reach."""
    return at.GLEEOK_HEAD_SLOT if is_gleeok(ram, slot) else slot


@compiled
def heads_left(ram: Ram, slot: int) -> int:
    lost = byte(ram, at.GLEEOK_LOST_HEADS)
    return (
        byte(ram, at.TYPE + slot)
        - Type.FIRST_GLEEOK
        + 1
        - (lost & 1)
        - (lost >> 1 & 1)
        - (lost >> 2 & 1)
        - (lost >> 3 & 1)
    )


@compiled
def hit_points(ram: Ram, slot: int) -> int:
    """A Gleeok's are those of all its heads. Until an enemy is placed, its slot holds another's."""
    is_stunned = ram[at.TYPE + slot] == Type.GANON and ram[at.STATE + slot] != 0  # his are kept for when he recovers
    if ram[at.UNPLACED + slot] or is_stunned:
        return 0
    points = byte(ram, at.HIT_POINTS + weak_slot(ram, slot)) >> 4
    return max(points + _LATER_HEAD * (heads_left(ram, slot) - 1), 0) if is_gleeok(ram, slot) else points


@compiled
def tool_against(ram: Ram, slot: int) -> int:
    """What it takes now to hurt an enemy, or NO_TOOL for the sword."""
    kind, state = ram[at.TYPE + slot], ram[at.STATE + slot]
    if is_dodongo(ram, slot) and state != 2:  # smoke stuns it, and then the sword kills
        return Tool.BOMBS.value
    if is_gohma(ram, slot) or (kind == Type.GANON and state != 0):
        return Tool.ARROWS.value
    return Tool.WHISTLE.value if Type.DIGDOGGER <= kind <= Type.LONE_DIGDOGGER else NO_TOOL


@compiled
def is_immune(ram: Ram, slot: int) -> bool:
    """Whether nothing hurts it for now. A Patra is safe while it has eyes."""
    kind = ram[at.TYPE + slot]
    if Type.PATRA <= kind <= Type.LAST_ENEMY:
        return find(ram, variable(Type.PATRA_EYE.value), variable(Type.OTHER_PATRA_EYE.value)) != 0
    return kind == Type.LOOSE_HEAD or Type.FIRST_BUBBLE <= kind <= Type.LAST_BUBBLE


@compiled
def is_open_from(ram: Ram, slot: int, direction: int) -> bool:
    """Whether a blow that travels this way can land."""
    head_on = ram[at.FACING + slot] == DIRECTION_BITS[direction ^ 1]
    if Type.RED_DARKNUT <= ram[at.TYPE + slot] <= Type.BLUE_DARKNUT:
        return not head_on
    if is_gohma(ram, slot):
        return direction == Direction.N and ram[at.GOHMA_EYE + slot] >= 2  # it is open at 3
    return head_on or tool_against(ram, slot) != Tool.BOMBS  # a Dodongo must swallow it
