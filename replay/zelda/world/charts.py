"""What a map shows of each room."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.rows import GRID_COLUMNS, GRID_ROWS
from replay.zelda.actions import DIRECTION_BITS, NO_TOOL, Direction, Objective, Tool
from replay.zelda.ram.bosses import BOSSES
from replay.zelda.ram.prizes import Prize
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT
from replay.zelda.world.atlas import Atlas, Room, Ware
from replay.zelda.world.obstacles import BLOCK_OPENS_SHUTTERS, beyond_edge, has_loose_block, opener, square_point
from replay.zelda.world.rooms import (
    BOTTOM,
    EDGES,
    FALSE_WALL,
    GRID_SIZE,
    LEFT,
    RIGHT,
    ROOMS,
    STAIRS,
    TOP,
    WALL,
    is_floor,
    next_door,
)

SIDE_NAMES: Final = ("north", "south", "east", "west")
_DOOR_KINDS: Final = ("open", "wall", "false wall", "false wall", "bombs", "locked", "locked", "shutter")


class Exit(NamedTuple):
    way: str  # a side, or "stairs"
    kind: str  # "open", or what it takes
    place: int


class Spot(NamedTuple):
    """A room or a cellar."""

    place: int
    exits: tuple[Exit, ...]
    item: Prize | None  # on the overworld, its cave's one gift too
    wares: tuple[Ware, ...] = ()  # where there is a choice or a price
    has_boss: bool = False
    floor: NDArray[np.bool_] | None = None  # by row and column of the grid

    @property
    def level(self) -> int:
        return self.place >> LEVEL_SHIFT

    @property
    def room(self) -> int:
        return self.place % ROOMS

    @property
    def is_cellar(self) -> bool:
        return bool(self.place & CAVE_BIT)


def chart(atlas: Atlas, level: int) -> list[Spot]:
    spots = []
    for place in atlas.places(level):
        if place & CAVE_BIT and (cellar := atlas.cellar(place)):
            ends = (Exit("stairs", "open", level << LEVEL_SHIFT | end) for end in dict.fromkeys(cellar.ends))
            spots.append(Spot(place, tuple(ends), cellar.item))
        elif room := atlas.room(place):
            floor = np.array([is_floor(room.memory, *divmod(point, GRID_COLUMNS)[::-1]) for point in range(GRID_SIZE)])
            exits = (*(_doors(atlas, room) if level else _edges(atlas, room, floor)), *_stairs(room))
            is_gift = len(room.wares) == 1
            item, wares = room.wares[0].prize if is_gift else room.item, () if is_gift else room.wares
            floor = floor.reshape(GRID_ROWS, GRID_COLUMNS)
            if level:
                floor[:TOP] = floor[BOTTOM + 1 :] = floor[:, :LEFT] = floor[:, RIGHT + 1 :] = False
            spots.append(Spot(place, exits, item, wares, bool(BOSSES.intersection(room.enemies)), floor))
    return spots


def _doors(atlas: Atlas, room: Room) -> Iterator[Exit]:
    level = room.place >> LEVEL_SHIFT
    for side, door in enumerate(room.doors):
        leads_out = room.place == atlas.entrances[level] and side == Direction.S
        beyond = atlas.door_rooms[level] if leads_out else next_door(room.place, side)
        if door != WALL and beyond is not None:
            yield Exit(SIDE_NAMES[side], _DOOR_KINDS[door], beyond)


def _edges(atlas: Atlas, room: Room, floor: NDArray[np.bool_]) -> Iterator[Exit]:
    on_foot, afloat = room.walk(ladder=False, raft=False), room.walk(ladder=False, raft=True)
    for side, edge in enumerate(EDGES):
        beyond, in_maze = beyond_edge(room.place, side, atlas.game.is_whole)
        bit = DIRECTION_BITS[side]
        if beyond is not None and atlas.room(beyond):
            hidden = room.place == FALSE_WALL[0] and side == Direction.N
            if hidden or (floor[edge] & (on_foot[edge] & bit != 0)).any():
                yield Exit(SIDE_NAMES[side], "false wall" if hidden else "maze" if in_maze else "open", beyond)
            elif (afloat[edge] & ~on_foot[edge] & bit).any():
                yield Exit(SIDE_NAMES[side], "raft", beyond)


def _stairs(room: Room) -> Iterator[Exit]:
    if room.below is None:
        return
    kind = "open"
    if room.place >> LEVEL_SHIFT:
        kind = "push" if has_loose_block(room.memory) and room.trigger != BLOCK_OPENS_SHUTTERS else kind
    elif not (room.walk(ladder=False, raft=False) & STAIRS).any():
        deed = opener(room.memory, square_point(room.statue))
        kind = (
            "push"
            if deed.objective == Objective.PUSH
            else Tool(deed.tool).name.lower()
            if deed.tool != NO_TOOL
            else kind
        )
    yield Exit("stairs", kind, room.below)
