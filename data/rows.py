"""A trace's rows and metadata in memory: what players produce, files hold and scoring reads."""

from enum import IntEnum
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

RAM_SIZE = 2048
GRID_COLUMNS, GRID_ROWS = 31, 21
NO_ACTION = -1
NO_DISTANCE = -1

# How the route reaches the agent: in what it sees and is paid, only in what it is paid, or not at all.
Guidance = Literal["hints", "rewards", "none"]

# A write is three bytes: the address's low byte, its high byte, and the value.
WRITE = np.dtype([("address", "<u2"), ("value", "u1")])


class Ending(IntEnum):
    """Why an episode stopped. Up to `DAMAGE_LIMIT` it is terminated; after that, truncated."""

    NONE = 0
    WIN = 1
    DEATH = 2
    OFF_ROUTE = 3
    DAMAGE_LIMIT = 4
    STUCK = 5
    TIME_LIMIT = 6
    STOPPED = 7  # the recording ended first


def is_terminated(endings: NDArray[Any]) -> NDArray[np.bool_]:
    return (endings > Ending.NONE.value) & (endings <= Ending.DAMAGE_LIMIT.value)


def is_truncated(endings: NDArray[Any]) -> NDArray[np.bool_]:
    return endings > Ending.DAMAGE_LIMIT.value


class Ragged(NamedTuple):
    """One byte string per row, laid out as Arrow does: row i is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: NDArray[np.int32]
    values: NDArray[np.uint8]


class Rows(NamedTuple):
    """Consecutive rows, a column each. A row is the state after a step; step 0 is an episode's starting state."""

    episode: NDArray[np.int64]
    step: NDArray[np.int32]
    action: NDArray[np.int8]  # NO_ACTION on step 0
    ram: NDArray[np.uint8]  # (n, RAM_SIZE)
    buttons: Ragged  # a byte per frame of the step
    writes: Ragged  # the WRITEs that the scenario made to work RAM before the step
    ending: NDArray[np.uint8]
    walk: NDArray[np.uint8]  # (n, GRID_ROWS * GRID_COLUMNS): the room's walk mask, row by row
    doors: NDArray[np.uint8]  # (n, 4): the kind of the north, south, east and west door
    leg: NDArray[np.int16]  # how many legs of the route are behind Link
    objective: NDArray[np.uint8]  # what the route wants next
    distance: NDArray[np.int16]  # tiles to the objective, or NO_DISTANCE
    distance_on_old_map: NDArray[np.int16]  # the same, on the distance map in force before the step
    on_route: NDArray[np.bool_]  # the step changed room, to the one that the route wanted
    origin: NDArray[np.int64]  # the episode whose start this one has: its own number, unless it was forked
    found: NDArray[np.int16]  # with no route: how many places, lasting items and opened ways Link has found

    @property
    def terminated(self) -> NDArray[np.bool_]:
        return is_terminated(self.ending)

    @property
    def truncated(self) -> NDArray[np.bool_]:
        return is_truncated(self.ending)


class TraceInfo(msgspec.Struct, frozen=True, kw_only=True):
    """A trace's metadata: with a row's buttons, enough to play its episode again frame for frame."""

    game: str  # "zelda" or "practice"
    rom_sha1: str  # of the ROM without its header
    scenario_name: str
    scenario: dict[str, Any]  # the whole scenario, as its file would give it
    policy: str
    seed: int  # episode i's randomness follows from (seed, i)
    guidance: Guidance = "hints"
