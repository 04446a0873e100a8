"""What stands between Link and an objective, and where he must stand to shift it."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, compiled_for_both, variable
from data.rows import GRID_COLUMNS, GRID_ROWS
from replay.zelda.actions import NO_TOOL, STEP_X, STEP_Y, Direction, Objective, Tool
from replay.zelda.ram import addresses as at
from replay.zelda.ram.inventory import is_burnt_out
from replay.zelda.ram.state import Ram, Type, byte, find, in_cave, place
from replay.zelda.world.rooms import (
    GRID_SIZE,
    OPENING,
    SECRET_OPENED,
    SHUTTER,
    STAIRS,
    grid_point,
    is_floor,
    next_door,
    room_flags_address,
)
from replay.zelda.world.wavefront import count_quarry, item_shows

ANYWHERE: Final = -1
BLOCK_OPENS_SHUTTERS: Final = 4  # a room's trigger
SHELVES: Final = tuple(12 * GRID_COLUMNS + column for column in (11, 15, 19))  # where Link takes a cave's wares
BEFORE_ZELDA: Final = 11 * GRID_COLUMNS + 15
_POND: Final = 0x42

_N, _S, _E, _W = (side.value for side in Direction)
# The room, the side that lets Link go at once, and the sides that lead through. The rest bring him round again.
MAZES: Final = ((0x61, _E, (_N, _W, _S, _W)), (0x1B, _W, (_N, _N, _N, _N)))


class Deed(NamedTuple):
    """What Link should do now."""

    objective: int
    tool: int
    target: int  # a grid point: where Link would be, if he stood on the thing


def square_point(square: tuple[int, int] | None) -> int:
    return grid_point(square[0], square[1] - 3) if square else ANYWHERE


def beyond_edge(room: int, side: int, has_mazes: bool) -> tuple[int | None, bool]:
    """The overworld room that a side leads to, and whether that is through a maze."""
    for maze, free, sides in MAZES if has_mazes else ():
        if room == maze and side != free:
            return next_door(room, side) if side == sides[-1] else None, True
    return next_door(room, side), False


@compiled
def way_through_maze(ram: Ram, side: int) -> int:
    """The side to leave by now, so as to come out on this one."""
    for room, free, sides in MAZES:
        if place(ram) == room and side != free:
            return sides[ram[at.MAZE_STEP] & 3]
    return side


@compiled
def _secret_point(ram: Ram) -> int:
    return grid_point(byte(ram, at.X + at.SECRET_SLOT), byte(ram, at.Y + at.SECRET_SLOT) - 3)


@compiled
def has_loose_block(ram: Ram) -> bool:
    """Until it has come to rest."""
    return ram[at.TYPE + at.SECRET_SLOT] == Type.LOOSE_BLOCK and ram[at.STATE + at.SECRET_SLOT] < 2


@compiled
def opener(ram: Ram, statue: int) -> Deed:
    """What would lay bare this overworld room's cave. With nothing to do, it is the STAIRS themselves."""
    kind = ram[at.TYPE + at.SECRET_SLOT]
    if not in_cave(ram) and not ram[room_flags_address(place(ram))] & SECRET_OPENED:
        if kind == Type.WEAK_WALL or kind == Type.DRY_BUSH:
            tool = Tool.BOMBS.value if kind == Type.WEAK_WALL else Tool.CANDLE.value
            return Deed(Objective.USE.value, tool, _secret_point(ram))
        if kind == Type.LOOSE_ROCK or kind == Type.LOOSE_GRAVE:
            return Deed(Objective.PUSH.value, NO_TOOL, _secret_point(ram))
        if statue != ANYWHERE and not is_floor(ram, statue % GRID_COLUMNS, statue // GRID_COLUMNS):  # it sets no flag
            return Deed(Objective.PUSH.value, NO_TOOL, statue)
    if place(ram) == _POND and ram[at.POND_DRAINED] < 12:
        return Deed(Objective.USE.value, Tool.WHISTLE.value, ANYWHERE)
    return Deed(Objective.STAIRS.value, NO_TOOL, ANYWHERE)


@compiled
def _holds(ram: Ram, first: int, last: int) -> bool:
    return find(ram, variable(first), variable(last)) != 0


@compiled_for_both
def next_deed(ram: Ram, doors: NDArray[np.uint8], wanted: Deed) -> Deed:
    """The deed that is wanted, or the one that it waits on."""
    objective, outdoors = wanted.objective, ram[at.LEVEL] == 0
    hidden = objective == Objective.ITEM and not in_cave(ram) and not item_shows(ram)
    if objective == Objective.STAIRS and outdoors:
        return opener(ram, wanted.target)
    if hidden and outdoors and wanted.target != ANYWHERE:
        return Deed(Objective.PUSH.value, NO_TOOL, wanted.target)
    if objective == Objective.EXIT_N and _holds(ram, Type.HUNGRY_GORIYA.value, Type.HUNGRY_GORIYA.value):
        return Deed(Objective.USE.value, Tool.FOOD.value, ANYWHERE)

    shut = Objective.EXIT_N <= objective <= Objective.EXIT_W and doors[objective - Objective.EXIT_N] == SHUTTER
    opens_shutters = ram[at.ROOM_TRIGGER] & 7 == BLOCK_OPENS_SHUTTERS
    blocked = has_loose_block(ram) and (shut if opens_shutters else objective == Objective.STAIRS)
    if (hidden or shut or blocked or objective == Objective.ENEMIES) and count_quarry(ram):
        if _holds(ram, Type.DIGDOGGER.value, Type.LONE_DIGDOGGER.value) and not ram[at.WHISTLE_BLOWN]:
            return Deed(Objective.USE.value, Tool.WHISTLE.value, ANYWHERE)
        return Deed(Objective.ENEMIES.value, NO_TOOL, ANYWHERE)
    if blocked:
        return Deed(Objective.PUSH.value, NO_TOOL, _secret_point(ram))
    if shut and item_shows(ram) and _holds(ram, Type.GANON.value, Type.GANON.value):  # it lies in his ashes
        return Deed(Objective.ITEM.value, NO_TOOL, ANYWHERE)
    return wanted


@compiled
def is_hopeless(ram: Ram, deed: Deed) -> bool:
    """Whether it cannot be done until Link has been out of the room. A clock keeps wallmasters in their walls."""
    if deed.objective == Objective.ENEMIES:
        return ram[at.CLOCK] != 0 and _holds(ram, Type.WALLMASTER.value, Type.WALLMASTER.value)
    return deed.tool == Tool.CANDLE and ram[at.LEVEL] == 0 and is_burnt_out(ram)


@compiled_for_both
def mark_stands(memory: Ram, walk: NDArray[np.uint8], deed: Deed) -> None:
    """Mark the points from which a deed can be done. A ware, or Zelda, is walked to."""
    if deed.target == ANYWHERE:
        for point in range(GRID_SIZE):
            walk[point] |= OPENING
        return
    if deed.objective != Objective.PUSH and deed.objective != Objective.USE:
        walk[deed.target] |= OPENING
        return
    row, column = divmod(deed.target, GRID_COLUMNS)
    kind, sides = memory[at.TYPE + at.SECRET_SLOT], 4
    if deed.objective == Objective.PUSH and (kind == Type.LOOSE_ROCK or kind == Type.LOOSE_GRAVE):
        sides = 2  # they move only up or down
    for point in range(GRID_SIZE if deed.objective == Objective.PUSH and memory[at.LEVEL] else 0):
        if walk[point] & STAIRS:  # and a block that is pushed along would seal them in
            sides = 2
    tiles = 4 if deed.tool == Tool.CANDLE else 2  # a flame travels a square before it stands
    for side in range(sides):
        for away in range(tiles - (side == Direction.S), tiles + 1):  # only Link's lower half collides
            x, y = column + away * STEP_X[side], row + away * STEP_Y[side]
            if 0 < x < GRID_COLUMNS - 1 and 0 < y < GRID_ROWS - 1 and is_floor(memory, x, y):
                walk[y * GRID_COLUMNS + x] |= OPENING


@compiled
def side_towards(point: int, target: int) -> int:
    across, down = target % GRID_COLUMNS - point % GRID_COLUMNS, target // GRID_COLUMNS - point // GRID_COLUMNS
    if abs(across) > abs(down):
        return _E if across > 0 else _W
    return _S if down > 0 else _N
