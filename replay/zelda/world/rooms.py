"""Where Link can walk. Grid point (column, row) is at X = 8 * column, Y = 61 + 8 * row."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled, compiled_for_both, variable
from data.rows import GRID_COLUMNS, GRID_ROWS
from replay.zelda.actions import DIRECTION_BITS, STEP_X, STEP_Y, Direction
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, Ram, byte, in_cave

GRID_SIZE: Final = GRID_COLUMNS * GRID_ROWS
GRID_TOP: Final = 61
_GRID: Final = np.arange(GRID_SIZE).reshape(GRID_ROWS, GRID_COLUMNS)
EDGES: Final = (_GRID[0], _GRID[-1], _GRID[:, -1], _GRID[:, 0])  # the points along each, by Direction
TILE_ROWS: Final = 22
TILE_COUNT: Final = 32 * TILE_ROWS

# A walk mask holds the game's four direction bits for each point, and these.
STAIRS: Final = 0x10
OPENING: Final = 0x20  # where the route leaves the room

OPEN_DOOR: Final = 0
WALL: Final = 1
BOMBABLE: Final = 4
LOCKED: Final = 5
ALSO_LOCKED: Final = 6
SHUTTER: Final = 7

ANY_LANE: Final = -1
EDGE_POSITIONS: Final = ((120, 61), (120, 221), (240, 141), (0, 141))  # the middle of each, by Direction

ROOMS: Final = 128  # of a map
# A room's flags. Those of its doors are the four direction bits, in a dungeon; the secret's is on the overworld.
DOORS_OPENED: Final = 0x0F
ITEM_TAKEN: Final = 0x10
SECRET_OPENED: Final = 0x80

# A dungeon's floor, and the lanes that lead from it through the doors.
LEFT, RIGHT, TOP, BOTTOM = 4, 26, 4, 16
_DOOR_COLUMN, _DOOR_ROW, _LANE_LENGTH = 15, 10, 4

_FREE_OUTDOORS: Final = np.arange(256) < 0x89
_FREE_OUTDOORS[[0x8D, 0x91, 0x9C, 0xAC, 0xAD, 0xCC, 0xD2, 0xD5, 0xDF]] = True
_FIRST_SOLID_INDOORS: Final = 0x78
_LADDER_SHORES: Final = (0x17, 0x18, 0x19, 0x27, 0x4F, 0x5F)  # outdoors it works nowhere else
_DOCKS: Final = ((0x55, 16), (0x3F, 12))  # room and column
FALSE_WALL: Final = (0x1F, 16)
_CHANNEL_ROWS: Final = 8
_UPRIGHT, _LEVEL = 0xFC, 0xF3  # a point's bits, less those that lead across


@compiled
def grid_point(x: int, y: int) -> int:
    """The index of the grid point nearest to a position."""
    column = min(max((x + 4) >> 3, 0), GRID_COLUMNS - 1)
    return min(max((y - GRID_TOP + 4) >> 3, 0), GRID_ROWS - 1) * GRID_COLUMNS + column


@allocating
def grid_points(xs: NDArray[np.int32], ys: NDArray[np.int32]) -> NDArray[np.intp]:
    points = np.empty(len(xs), np.intp)
    for index in range(len(xs)):
        points[index] = grid_point(xs[index], ys[index])
    return points


@compiled
def object_point(ram: Ram, slot: int) -> int:
    return grid_point(byte(ram, at.X + slot), byte(ram, at.Y + slot))


@compiled
def link_point(ram: Ram) -> int:
    return object_point(ram, 0)


@compiled
def neighbour(point: int, direction: int) -> int:
    """The next grid point that way, or -1 past the edge of the screen."""
    column, row = point % GRID_COLUMNS + STEP_X[direction], point // GRID_COLUMNS + STEP_Y[direction]
    return row * GRID_COLUMNS + column if 0 <= column < GRID_COLUMNS and 0 <= row < GRID_ROWS else -1


@compiled
def has_come_round(before: int, after: int) -> bool:
    """Whether a step within one room took Link from edge to edge, as a maze does."""
    across, down = after % GRID_COLUMNS - before % GRID_COLUMNS, after // GRID_COLUMNS - before // GRID_COLUMNS
    return abs(across) > GRID_COLUMNS - 5 or abs(down) > GRID_ROWS - 5


@compiled
def doorstep(side: int) -> int:
    """The floor point in front of a dungeon's door."""
    column = (_DOOR_COLUMN, _DOOR_COLUMN, RIGHT, LEFT)[side]
    return (TOP, BOTTOM, _DOOR_ROW, _DOOR_ROW)[side] * GRID_COLUMNS + column


@compiled
def room_flags_address(place: int) -> int:
    level = place >> LEVEL_SHIFT
    table = at.LEVELS_1_TO_6_ROOM_FLAGS if level <= 6 else at.LEVELS_7_TO_9_ROOM_FLAGS
    return (table if level else at.OVERWORLD_ROOM_FLAGS) + (place & (CAVE_BIT - 1))


@compiled
def door_kind(memory: Ram, room: int, side: int) -> int:
    """What the loaded dungeon has on that side of a room, before anything is opened."""
    pair = byte(memory, (at.NORTH_SOUTH_DOORS if side <= Direction.S else at.WEST_EAST_DOORS) + room)
    return pair >> 5 if side == Direction.N or side == Direction.W else pair >> 2 & 7


@compiled
def _has_doors(ram: Ram) -> bool:
    return ram[at.LEVEL] != 0 and not in_cave(ram)


@compiled
def read_doors(memory: Ram, doors: NDArray[np.uint8]) -> None:
    for side in range(4):
        kind = door_kind(memory, byte(memory, at.ROOM), side) if _has_doors(memory) else OPEN_DOOR
        doors[side] = OPEN_DOOR if kind >= BOMBABLE and memory[at.OPEN_DOORS] & DIRECTION_BITS[side] else kind


@compiled
def has_key(ram: Ram) -> bool:
    return ram[at.KEYS] > 0 or ram[at.MAGIC_KEY] > 0


@compiled
def is_locked(door: int) -> bool:
    return LOCKED <= door <= ALSO_LOCKED


@compiled
def _passable(ram: Ram, door: int) -> bool:
    return has_key(ram) if is_locked(door) else door != WALL and door < BOMBABLE


@compiled
def _tile_ahead(memory: Ram, column: int, row: int, direction: int) -> int:
    """The tile that the game tests before a step. Only Link's lower half collides."""
    under = at.TILES + TILE_ROWS * column + row + 1
    if direction == Direction.W:
        return byte(memory, under - (TILE_ROWS if column >= 2 else 0))
    if direction == Direction.E:
        return byte(memory, under + (2 * TILE_ROWS if column < GRID_COLUMNS - 1 else 0))
    ahead = under - 1 if direction == Direction.N else under + (row < GRID_ROWS - 2)
    return max(byte(memory, ahead), byte(memory, ahead + TILE_ROWS))


@compiled
def _is_free(memory: Ram, tile: int) -> bool:
    if memory[at.LEVEL]:
        return tile < _FIRST_SOLID_INDOORS
    return _FREE_OUTDOORS[tile] or tile < memory[at.FIRST_SOLID_TILE]  # which rises as the pond drains


@compiled
def is_floor(memory: Ram, column: int, row: int) -> bool:
    """Whether both tiles under Link would be free, were he on this grid point."""
    under = at.TILES + TILE_ROWS * column + row + 1
    return _is_free(memory, byte(memory, under)) and _is_free(memory, byte(memory, under + TILE_ROWS))


@compiled
def _is_water(memory: Ram, tile: int) -> bool:
    return tile == 0xF4 if memory[at.LEVEL] else 0x8D <= tile <= 0x98


@allocating
def _lay_ladders(memory: Ram, walk: NDArray[np.uint8]) -> None:
    """It spans one square of water, in a straight line. Link cannot turn until he is right off it."""
    on_foot = walk.copy()
    for direction in range(4):  # where two crossings meet, that from east to west is laid last, and stays
        x, y, bit = STEP_X[direction], STEP_Y[direction], DIRECTION_BITS[direction]
        stride, axis = x + y * GRID_COLUMNS, bit | DIRECTION_BITS[direction ^ 1]
        for point in range(GRID_SIZE):
            row, column = divmod(point, GRID_COLUMNS)
            inside = 0 <= column + 3 * x < GRID_COLUMNS and 0 <= row + 3 * y < GRID_ROWS
            if not (inside and on_foot[point] and on_foot[point + 2 * stride] & bit and is_floor(memory, column, row)):
                continue
            if _is_water(memory, _tile_ahead(memory, column, row, direction)):
                walk[point] |= bit
                for steps in range(1, 4 if x else 3):
                    if not is_floor(memory, column + steps * x, row + steps * y):
                        walk[point + steps * stride] = axis
    slot = byte(memory, at.LADDER_SLOT)
    if slot:
        row, column = divmod(grid_point(byte(memory, at.X + slot), byte(memory, at.Y + slot) - 3), GRID_COLUMNS)
        is_upright = memory[at.FACING + slot] & _LEVEL == 0
        for shift in range(-1, 2):
            point = (row + shift * is_upright) * GRID_COLUMNS + column + shift * (not is_upright)
            if 0 <= point < GRID_SIZE:
                walk[point] &= _UPRIGHT if is_upright else _LEVEL


@compiled
def _open_channel(memory: Ram, walk: NDArray[np.uint8], room: int, column: int) -> None:
    """A way between the top of a screen and the ground below, which the tiles do not show."""
    for row in range(_CHANNEL_ROWS + 1 if memory[at.ROOM] == room else 0):
        walk[row * GRID_COLUMNS + column] |= DIRECTION_BITS[Direction.N.value] | DIRECTION_BITS[Direction.S.value]


@compiled
def open_false_wall(memory: Ram, walk: NDArray[np.uint8]) -> None:
    """It is a secret, so it is left out of the mask unless there is a route."""
    if memory[at.LEVEL] == 0 and not in_cave(memory):
        _open_channel(memory, walk, variable(FALSE_WALL[0]), variable(FALSE_WALL[1]))


@compiled_for_both
def read_walk_mask(memory: Ram, doors: NDArray[np.uint8], walk: NDArray[np.uint8]) -> None:
    outdoors, walled = memory[at.LEVEL] == 0, _has_doors(memory)
    has_mouths = outdoors and not in_cave(memory)  # a cave's floor is the same black tile as its mouth
    walk[:] = 0
    for row in range(TOP if walled else 0, BOTTOM + 1 if walled else GRID_ROWS):
        for column in range(LEFT if walled else 0, RIGHT + 1 if walled else GRID_COLUMNS):
            on_border = (row == TOP, row == BOTTOM, column == RIGHT, column == LEFT)
            bits = 0
            for direction in range(4):
                if _is_free(memory, _tile_ahead(memory, column, row, direction)) and not (
                    walled and on_border[direction]
                ):
                    bits |= DIRECTION_BITS[direction]
            tile = memory[at.TILES + TILE_ROWS * column + row + 1]
            mouth = 0x70 <= tile <= 0x73 or (has_mouths and (tile == 0x24 or tile == 0x88))
            if mouth and column % 2 == 0 and row % 2 == 0:
                bits |= STAIRS
            walk[row * GRID_COLUMNS + column] = bits
    if memory[at.LADDER] and (walled or (has_mouths and memory[at.ROOM] in _LADDER_SHORES)):
        _lay_ladders(memory, walk)
    if has_mouths and memory[at.RAFT]:
        for room, column in _DOCKS:
            _open_channel(memory, walk, room, column)
    for side in range(4 if walled else 0):
        outward = DIRECTION_BITS[side] if _passable(memory, doors[side]) else 0
        walk[doorstep(side)] |= outward
        for length in range(1, _LANE_LENGTH + 1 if doors[side] != WALL else 0):
            point = doorstep(side) + length * (STEP_X[side] + STEP_Y[side] * GRID_COLUMNS)
            walk[point] = outward | DIRECTION_BITS[side ^ 1]


@compiled
def mark_opening(ram: Ram, walk: NDArray[np.uint8], side: int, lane: int) -> None:
    """Mark where to leave by a side: the gap in its edge that holds `lane` (an X or a Y), or every gap."""
    outward = DIRECTION_BITS[side]
    if _has_doors(ram) and not walk[doorstep(side)] & outward:
        walk[doorstep(side)] |= OPENING
        return
    across = side <= Direction.S
    first = (0, GRID_SIZE - GRID_COLUMNS, GRID_COLUMNS - 1, 0)[side]
    stride, length = (1, GRID_COLUMNS) if across else (GRID_COLUMNS, GRID_ROWS)
    low, high = 0, length - 1
    if lane != ANY_LANE:
        low = high = min(max((lane if across else lane - GRID_TOP) >> 3, 0), length - 1)
        while low > 0 and walk[first + stride * (low - 1)] & outward:
            low -= 1
        while high < length - 1 and walk[first + stride * (high + 1)] & outward:
            high += 1
    for index in range(low, high + 1):
        if walk[first + stride * index] & outward:
            walk[first + stride * index] |= OPENING


def next_door(place: int, side: int) -> int | None:
    row, column = divmod(place % ROOMS, 16)
    inside = 0 <= row + STEP_Y[side] < ROOMS // 16 and 0 <= column + STEP_X[side] < 16
    return place + 16 * STEP_Y[side] + STEP_X[side] if inside else None
