"""The decisions that a player can make, and the things that a route can ask for."""

from enum import IntEnum
from typing import Final

from numba.extending import register_jitable


class Direction(IntEnum):
    N = 0
    S = 1
    E = 2
    W = 3


class Kind(IntEnum):
    MOVE = 0
    SWORD = 1
    BOMBS = 2
    ITEM = 3
    WAIT = 4


class Objective(IntEnum):
    NONE = 0
    ENEMIES = 1
    ITEM = 2
    EXIT_N = 3
    EXIT_S = 4
    EXIT_E = 5
    EXIT_W = 6
    STAIRS = 7  # a cave's mouth, a dungeon's door or a staircase


# An action's number never changes. New ones come after the last, and a run stores those that it chooses among.
ACTION_COUNT: Final = 16
# Not a choice that learners have: it stands in for a masked action, and for a person doing nothing.
WAIT_ACTION: Final = 16

# Indexed by Direction. The opposite of direction d is d ^ 1.
DIRECTION_BITS: Final = (8, 4, 1, 2)
STEP_X: Final = (0, 0, 1, -1)
STEP_Y: Final = (-1, 1, 0, 0)


@register_jitable
def action_of(kind: int, direction: int) -> int:
    return 4 * kind + direction


@register_jitable
def kind_of(action: int) -> int:
    return action >> 2


@register_jitable
def direction_of(action: int) -> int:
    return action & 3


def action_name(action: int) -> str:
    if action < 0:
        return "start"
    kind, direction = Kind(kind_of(action)), Direction(direction_of(action))
    return "wait" if kind == Kind.WAIT else f"{kind.name.lower()} {direction.name}"
