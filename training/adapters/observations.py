"""What other learners can be shown: features, a grid, RAM or pixels, and the facts in `info`."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from data.compiled import compiled
from data.errors import InputError, nearest
from data.rows import GRID_COLUMNS, GRID_ROWS, NO_DISTANCE, RAM_SIZE, Guidance
from replay.console.engine import PICTURE_SHAPE
from replay.env.shard import Shard
from replay.zelda.actions import DIRECTION_BITS
from replay.zelda.events.observing import count_items, hearts_left
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import byte, containers, in_cave, is_active, is_drop
from replay.zelda.ram.threats import is_shot
from replay.zelda.tasks.referee import Views
from replay.zelda.world.rooms import GRID_SIZE, STAIRS, is_floor, link_point, neighbour, object_point
from replay.zelda.world.wavefront import item_shows
from training.observation import Observer, usual_groups

PLANES: Final = ("floor", "stairs", "link", "ahead", "enemies", "shots", "pickups", "health", "objective")
_FLOOR, _STAIRS, _LINK, _AHEAD, _ENEMIES, _SHOTS, _PICKUPS, _HEALTH, _OBJECTIVE = range(len(PLANES))
_FAR: Final = 64  # tiles
LINK: Final = np.dtype(
    [*((name, "i8") for name in ("level", "room", "x", "y")), ("in_cave", "?"), ("health", "f8"), ("hearts", "i8")]
)


class Sight(NamedTuple):
    space: Box
    fill: Callable[[Shard, NDArray[Any]], object]  # an observation for each of a shard's environments


def sight_of(name: str, guidance: Guidance, menu: bool) -> Sight:
    observer, hinted = Observer(usual_groups(guidance, menu), guidance), guidance == "hints"
    sights = {
        "features": Sight(Box(-1, 1, (observer.size,), np.float32), observer),
        "grid": Sight(
            Box(0, 1, (len(PLANES), GRID_ROWS, GRID_COLUMNS), np.float32),
            lambda shard, out: _grids(shard.engine.memory, shard.views, hinted, out.reshape(len(out), -1, GRID_SIZE)),
        ),
        "ram": Sight(Box(0, 255, (RAM_SIZE,), np.uint8), _ram),
        "pixels": Sight(Box(0, 255, PICTURE_SHAPE, np.uint8), draw),
    }
    if name not in sights:
        raise InputError(f"There is no observation {name!r}. {nearest(str(name), sights)}")
    return sights[name]


def draw(shard: Shard, out: NDArray[np.uint8]) -> None:
    engine: Any = shard.engine
    for env, picture in enumerate(out):
        engine.draw(env, picture)


def _ram(shard: Shard, out: NDArray[np.uint8]) -> None:
    """As a trace holds it."""
    out[:] = shard.engine.memory[:, :RAM_SIZE]
    out[:, at.UNPUBLISHED_START : at.UNPUBLISHED_END] = 0


@compiled
def _grids(memory: NDArray[np.uint8], views: Views, hinted: bool, out: NDArray[np.float32]) -> None:
    for env in range(len(out)):
        ram, planes = memory[env], out[env]
        planes[:] = 0
        planes[_HEALTH] = min(hearts_left(ram) / containers(ram), 1.0)
        for point in range(GRID_SIZE):
            planes[_FLOOR, point] = is_floor(ram, point % GRID_COLUMNS, point // GRID_COLUMNS)
            planes[_STAIRS, point] = views.walk[env, point] & STAIRS != 0
            if hinted and views.distances[env, point] != NO_DISTANCE:
                planes[_OBJECTIVE, point] = max(1 - views.distances[env, point] / _FAR, 1 / _FAR)
        planes[_LINK, link_point(ram)] = 1
        for direction in range(4):
            ahead = neighbour(link_point(ram), direction)
            if ram[at.FACING] == DIRECTION_BITS[direction] and ahead >= 0:
                planes[_AHEAD, ahead] = 1
        for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
            plane = _ENEMIES if is_active(ram, slot) else _SHOTS if is_shot(ram, slot) else _PICKUPS
            if plane != _PICKUPS or is_drop(ram, slot):
                planes[plane, object_point(ram, slot)] = 1
        if ram[at.LEVEL] and item_shows(ram):
            planes[_PICKUPS, object_point(ram, at.ROOM_ITEM_SLOT)] = 1


@compiled
def describe_link(memory: NDArray[np.uint8], links: NDArray[Any], items: NDArray[np.int16]) -> None:
    for env in range(len(links)):
        ram, link = memory[env], links[env]
        link.level, link.room, link.in_cave = byte(ram, at.LEVEL), byte(ram, at.ROOM), in_cave(ram)
        link.x, link.y, link.health, link.hearts = (
            byte(ram, at.X),
            byte(ram, at.Y),
            hearts_left(ram),
            containers(ram),
        )
        count_items(ram, items[env])
