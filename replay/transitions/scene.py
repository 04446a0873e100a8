"""What one row of a trace shows: the room, the way to the objective, and who stands where."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.rows import Rows
from replay.zelda.actions import Objective
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import facing
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.state import (
    HEART,
    ITEMS,
    Ram,
    containers,
    health,
    in_cave,
    is_active,
    is_drop,
    is_enemy,
    is_projectile,
    item_value,
)
from replay.zelda.world.rooms import (
    ALSO_LOCKED,
    GRID_SIZE,
    LOCKED,
    SHUTTER,
    STAIRS,
    doorstep,
    link_point,
    neighbour,
    object_point,
)
from replay.zelda.world.wavefront import distances_from, fill_wavefront, item_shows

Sight = Literal["enemy", "dormant", "shot", "item", "stairs", "locked", "shutter"]


class Scene(NamedTuple):
    """Points are indices into the walk mask's grid."""

    floor: NDArray[np.bool_]  # where Link could walk to
    distances: NDArray[np.int16]
    link: int
    facing: int  # a Direction
    sights: dict[int, Sight]
    hearts: float
    containers: int
    inventory: dict[str, int]


def read_scene(rows: Rows, row: int) -> Scene:
    ram, walk = rows.ram[row].copy(), rows.walk[row].copy()
    distances = np.empty(GRID_SIZE, np.int16)
    fill_wavefront(ram, walk, int(rows.objective[row]), distances)
    link = link_point(ram)
    floor = distances_from(walk & ~np.uint8(STAIRS), link) >= 0  # the mask also lets Link step out of rock
    # Dying hides that Link is in a cave.
    in_outdoor_cave = ram[at.LEVEL] == 0 and in_cave(rows.ram[row - 1].copy() if ram[at.MODE] == Mode.DYING else ram)

    sights: dict[int, Sight] = {}
    if not in_outdoor_cave:  # version 1 of traces marked its floor as stairs
        sights = dict.fromkeys(np.flatnonzero(floor & (walk & STAIRS != 0)).tolist(), "stairs")
    for side, door in enumerate(rows.doors[row].tolist()):
        if door in (LOCKED, ALSO_LOCKED, SHUTTER):
            sights[neighbour(doorstep(side), side)] = "shutter" if door == SHUTTER else "locked"
    if item_shows(ram) and not in_outdoor_cave:
        sights[object_point(ram, at.ROOM_ITEM_SLOT)] = "item"
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if sight := _sight(ram, slot):
            sights[object_point(ram, slot)] = sight

    held = {name: int(item_value(ram, index)) for index, name in enumerate(ITEMS) if name != "heart-container"}
    inventory = {name: amount for name, amount in held.items() if amount}
    return Scene(floor, distances, link, facing(ram), sights, health(ram) / HEART, containers(ram), inventory)


def objective_name(objective: int) -> str:
    kind, _, side = Objective(objective).name.partition("_")
    return f"{kind.lower()} {side}".strip()


def _sight(ram: Ram, slot: int) -> Sight | None:
    if is_enemy(ram, slot):
        return "enemy" if is_active(ram, slot) else None if ram[at.UNPLACED + slot] else "dormant"
    return "shot" if is_projectile(ram, slot) else "item" if is_drop(ram, slot) else None
