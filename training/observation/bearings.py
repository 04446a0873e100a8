"""Where Link is and what he has done: what an agent needs in place of hints. Nothing here reads the route."""

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from data.rows import GRID_COLUMNS, GRID_ROWS
from replay.zelda.actions import DIRECTION_BITS
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import offset
from replay.zelda.ram.inventory import MOST_OF_ITEM
from replay.zelda.ram.state import ITEMS, Ram, byte, in_cave, item_value, place
from replay.zelda.tasks.referee import Views
from replay.zelda.world.rooms import (
    DOORS_OPENED,
    ITEM_TAKEN,
    OPEN_DOOR,
    ROOMS,
    SECRET_OPENED,
    SHUTTER,
    STAIRS,
    is_floor,
    is_locked,
    link_point,
    room_flags_address,
)
from replay.zelda.world.wavefront import CAVE_WARE, item_shows
from training.observation.groups import TILES_ACROSS
from training.observation.nearby import Record, describe_offset

# What counts as all of an item.
_PLENTY = {**MOST_OF_ITEM, "heart-container": 16, "triforce": 8, "compass": 9, "map": 9, "keys": 4, "bombs": 8}
_FULL = np.array([_PLENTY[item] for item in ITEMS])


@compiled
def _tiles(memory: Ram, walk: NDArray[np.uint8], out: Record) -> None:
    row, column = divmod(link_point(memory), GRID_COLUMNS)
    out.column[column] = out.row[row] = 1
    for square in range(TILES_ACROSS**2):  # of two tiles by two, with Link's in the middle
        down, across = 2 * (square // TILES_ACROSS - TILES_ACROSS // 2), 2 * (square % TILES_ACROSS - TILES_ACROSS // 2)
        on_screen = 0 <= row + down < GRID_ROWS and 0 <= column + across < GRID_COLUMNS
        out.floor[square] = on_screen and is_floor(memory, column + across, row + down)
    nearest = np.inf
    for down in range(-row, GRID_ROWS - row):
        for across in range(-column, GRID_COLUMNS - column):
            if walk[(row + down) * GRID_COLUMNS + column + across] & STAIRS and abs(down) + abs(across) < nearest:
                nearest = abs(down) + abs(across)
                describe_offset(8 * across, 8 * down, out.stairs_offset[:])


@compiled
def _room(ram: Ram, doors: NDArray[np.uint8], out: Record) -> None:
    """A wall that bombs would open looks like any other."""
    flags, in_dungeon = ram[room_flags_address(place(ram))], ram[at.LEVEL] != 0
    for side in range(4 if in_dungeon and not in_cave(ram) else 0):
        out.door_open[side], out.door_shut[side] = doors[side] == OPEN_DOOR, doors[side] == SHUTTER
        out.door_locked[side], out.door_opened[side] = is_locked(doors[side]), (flags & DIRECTION_BITS[side]) != 0
    out.item_taken = (flags & ITEM_TAKEN) != 0
    if in_cave(ram) and not in_dungeon:
        out.item_shows = not out.item_taken
        x, y = CAVE_WARE[0] - byte(ram, at.X), CAVE_WARE[1] - byte(ram, at.Y)
    else:
        out.item_shows = item_shows(ram)
        x, y = offset(ram, at.ROOM_ITEM_SLOT)
    if out.item_shows:
        describe_offset(x, y, out.item_offset[:])


@compiled
def _deeds(ram: Ram, out: Record) -> None:
    for item in range(len(out.held)):
        out.held[item] = min(item_value(ram, item) / _FULL[item], 1)
    out.level[min(byte(ram, at.LEVEL), len(out.level) - 1)] = 1
    first_room = room_flags_address(place(ram)) - byte(ram, at.ROOM)
    opened = DOORS_OPENED if ram[at.LEVEL] else SECRET_OPENED
    for room in range(ROOMS):
        out.taken_in_room[room] = (ram[first_room + room] & ITEM_TAKEN) != 0
        out.opened_in_room[room] = (ram[first_room + room] & opened) != 0


@compiled
def observe_bearings(ram: Ram, views: Views, env: int, out: Record) -> None:
    _tiles(ram, views.walk[env], out)
    _room(ram, views.doors[env], out)
    _deeds(ram, out)
