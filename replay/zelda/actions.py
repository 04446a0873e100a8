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


class Tool(IntEnum):
    """What can be put on the B button. Each has its item's name."""

    BOOMERANG = 0
    BOMBS = 1
    ARROWS = 2
    CANDLE = 3
    WHISTLE = 4
    FOOD = 5
    POTION = 6
    MAGIC_ROD = 7
    LETTER = 8


class Objective(IntEnum):
    NONE = 0
    ENEMIES = 1
    ITEM = 2
    EXIT_N = 3
    EXIT_S = 4
    EXIT_E = 5
    EXIT_W = 6
    STAIRS = 7  # a cave's mouth, a dungeon's door or a staircase
    PUSH = 8  # a block, a grave or a statue
    USE = 9  # a tool
    WARE = 10
    ZELDA = 11


# An action's number never changes. New ones come after the last, and a run stores those that it chooses among.
PLAIN_ACTION_COUNT: Final = 16
# Not a choice that learners have: it stands in for a masked action, and for a person doing nothing.
WAIT_ACTION: Final = 16
# Each Tool in each Direction. These put it on the B button first, through the item menu.
FIRST_MENU_ACTION: Final = 17
TOOL_COUNT: Final = len(Tool)
ACTION_COUNT: Final = FIRST_MENU_ACTION + 4 * TOOL_COUNT
NO_TOOL: Final = -1

# Indexed by Direction. The opposite of direction d is d ^ 1.
DIRECTION_BITS: Final = (8, 4, 1, 2)
STEP_X: Final = (0, 0, 1, -1)
STEP_Y: Final = (-1, 1, 0, 0)


def choices(menu: bool) -> tuple[int, ...]:
    """The actions that a learner has."""
    return *range(PLAIN_ACTION_COUNT), *range(FIRST_MENU_ACTION, ACTION_COUNT if menu else 0)


@register_jitable
def action_of(kind: int, direction: int) -> int:
    return 4 * kind + direction


@register_jitable
def menu_action(tool: int, direction: int) -> int:
    return FIRST_MENU_ACTION + 4 * tool + direction


@register_jitable
def tool_of(action: int) -> int:
    """What an action picks from the menu, or NO_TOOL."""
    return action - FIRST_MENU_ACTION >> 2 if action >= FIRST_MENU_ACTION else NO_TOOL


@register_jitable
def kind_of(action: int) -> int:
    if action < FIRST_MENU_ACTION:
        return action >> 2
    return Kind.BOMBS.value if tool_of(action) == Tool.BOMBS else Kind.ITEM.value


@register_jitable
def direction_of(action: int) -> int:
    return action - (action >= FIRST_MENU_ACTION) & 3


def action_name(action: int) -> str:
    if action < 0:
        return "start"
    kind = Tool(tool_of(action)) if action >= FIRST_MENU_ACTION else Kind(kind_of(action))
    return "wait" if action == WAIT_ACTION else f"{kind.name.lower()} {Direction(direction_of(action)).name}"
