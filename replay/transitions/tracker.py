"""Follows episodes from batch to batch, so that no fact depends on where a batch was cut."""

from typing import Any, Final

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from data.errors import InputError
from data.rows import GRID_COLUMNS, NO_DISTANCE, RAM_SIZE, WRITE, Rows
from replay.compiled import compiled, copy_bytes
from replay.transitions.batch import Addresses, Transitions, frozen
from replay.transitions.events import count_items, observe
from replay.transitions.facts import FACTS, Step
from replay.transitions.prefetch import prefetch
from replay.zelda.actions import Kind, Objective
from replay.zelda.geometry import tile
from replay.zelda.rooms import doorstep, is_locked
from replay.zelda.state import ITEMS, LEVEL_SHIFT, Ram, place

_PLACES: Final = 16 << LEVEL_SHIFT
_ITEM_COUNT: Final = len(ITEMS)
_WRITE_SIZE: Final = WRITE.itemsize

_HISTORY: Final = np.dtype(
    [
        ("step", "i4"),
        ("row", "i4"),  # where the lane's last row is in this batch, or -1 if an earlier batch had it
        ("objective", "i4"),
        ("distance", "i4"),
        ("held_distance", "i4"),
        ("doors", "u1", 4),
        ("inventory", "i2", _ITEM_COUNT),
        ("collected", "i2", _ITEM_COUNT),
        ("visited", "u1", _PLACES // 8),  # a bit each
        ("tile_visits", "i4", 32 * 32),
    ],
    align=True,
)
History = Any  # one such record

# The small columns of a row, gathered so that compiled code takes them as one argument.
_ROW: Final = np.dtype(
    [("episode", "i8"), ("doors", "u1", 4)]
    + [(name, "i4") for name in ("step", "action", "ending", "leg", "objective", "distance", "distance_on_old_map")]
    + [("on_route", "?")],
    align=True,
)


class Tracker:
    """Turns rows into transitions. A lane is one console or one trace: a series of whole episodes."""

    def __init__(self, lanes: int = 1) -> None:
        self._history = np.zeros(lanes, _HISTORY)
        self._history["step"] = self._history["row"] = -1
        self._ram = np.zeros((lanes, RAM_SIZE), np.uint8)

    def advance(self, rows: Rows, lanes: ArrayLike = 0) -> Transitions:
        """A transition for each row whose step is not 0, in row order.

        `lanes` gives each row's lane. A lane's rows come in time order, and lanes may be interleaved in any way.
        """
        count = len(rows.step)
        lane = np.empty(count, np.int64)
        lane[:] = lanes
        small = np.empty(count, _ROW)
        for name in _ROW.names or ():
            small[name] = getattr(rows, name)
        ram = frozen(rows.ram, np.uint8)
        offsets, writes = frozen(rows.writes.offsets, np.int32), frozen(rows.writes.values, np.uint8)
        if ram.shape != (count, RAM_SIZE) or len(offsets) != count + 1 or offsets[-1] > len(writes):
            raise ValueError(f"{count} rows, but RAM of shape {ram.shape} and {len(offsets) - 1} writes")

        after = np.flatnonzero(rows.step)
        steps = _zeroed_facts(len(after))
        # The RAM before a step is usually an earlier row. If not, it is a copy, whose index is stored inverted.
        before = np.empty(len(after), np.int64)
        copies = np.empty((min(count, len(self._ram) + (offsets[-1] - offsets[0]) // _WRITE_SIZE), RAM_SIZE), np.uint8)
        stray = _advance(small, lane, ram, offsets, writes, self._history, self._ram, steps, before, copies)
        if stray >= 0:
            raise InputError(
                f"Step {rows.step[stray]} of episode {rows.episode[stray]}, in lane {lane[stray]} of {len(self._ram)}, "
                "does not follow that lane's last row. Pass every row, starting with step 0."
            )

        def read_before(addresses: Addresses) -> NDArray[np.uint8]:
            values = ram[np.maximum(before, 0), addresses]
            values[before < 0] = copies[~before[before < 0], addresses]
            return values

        return Transitions(steps, read_before, lambda addresses: ram[after, addresses])


def _zeroed_facts(count: int) -> NDArray[Any]:
    """From Arrow's pool: the C library hands blocks this large back to the system, and faults them in again."""
    memory = np.frombuffer(pa.allocate_buffer(count * FACTS.itemsize), np.uint8)
    memory.fill(0)
    return memory.view(FACTS)


@compiled
def _visit(history: History, where: int) -> bool:
    """Mark a place, and say whether it was marked already."""
    index, bit = where % _PLACES >> 3, 1 << (where & 7)
    marked = (history.visited[index] & bit) != 0
    history.visited[index] |= bit
    return marked


@compiled
def _begin(history: History, ram: Ram) -> None:
    history.held_distance = 0
    count_items(ram, history.inventory)
    history.collected.fill(0)
    history.visited.fill(0)
    history.tile_visits.fill(0)
    _visit(history, place(ram))


@compiled
def _remember(history: History, row: Any, after: Ram, step: Step) -> None:
    """Fill in the facts that need the route or the episode's past."""
    step.has_route = step.has_distances = history.objective != Objective.NONE
    step.leg, step.objective_before, step.objective = row.leg, history.objective, row.objective
    step.distance_before, step.distance = history.distance, row.distance_on_old_map
    step.held_distance_before = history.held_distance
    step.held_distance = history.held_distance if row.distance == NO_DISTANCE else row.distance
    step.on_route = row.on_route
    if row.on_route:
        step.visited = _visit(history, step.place)
    if step.inventory_changed:
        for item in range(_ITEM_COUNT):
            history.inventory[item] = step.inventory[item]
            history.collected[item] += step.change[item]
    for item in range(_ITEM_COUNT):
        step.collected[item] = history.collected[item]

    x, y = tile(after, 0)
    same_room, is_move = step.place == step.place_before, step.kind == Kind.MOVE
    for side in range(4):
        step.at_locked_door |= same_room and is_locked(history.doors[side]) and y * GRID_COLUMNS + x == doorstep(side)
    if not same_room or (is_move and (step.picked_up or step.hit)):
        history.tile_visits.fill(0)
    elif is_move:
        history.tile_visits[(y & 31) * 32 + x] += 1
        step.tile_visits = history.tile_visits[(y & 31) * 32 + x]


@compiled
def _advance(
    rows: NDArray[Any],
    lanes: NDArray[np.int64],
    ram: NDArray[np.uint8],
    offsets: NDArray[np.int32],
    writes: NDArray[np.uint8],
    histories: NDArray[Any],
    last_ram: NDArray[np.uint8],
    steps: NDArray[Any],
    before: NDArray[np.int64],
    copies: NDArray[np.uint8],
) -> int:
    """Returns the first row that does not follow on in its lane, or -1."""
    done = copied = 0
    for index in range(len(rows)):
        prefetch(ram[min(index + 2, len(rows) - 1)])
        row, lane = rows[index], lanes[index]
        if not 0 <= lane < len(histories) or row.step not in (0, np.int64(histories[lane].step) + 1):
            return index
        history, after = histories[lane], ram[index]
        if row.step == 0:
            _begin(history, after)
        else:
            step = steps[done]
            step.episode, step.step, step.lane, step.ending = row.episode, row.step, lane, row.ending
            step.kind, step.direction = row.action >> 2, row.action & 3
            step.overridden = offsets[index + 1] > offsets[index]
            before[done] = history.row
            previous = last_ram[lane] if history.row < 0 else ram[history.row]
            if step.overridden or history.row < 0:
                copy_bytes(previous, copies[copied], RAM_SIZE)
                for write in range(offsets[index], offsets[index + 1] - _WRITE_SIZE + 1, _WRITE_SIZE):
                    address = writes[write] + 256 * writes[write + 1]
                    if address < RAM_SIZE:
                        copies[copied, address] = writes[write + 2]
                previous, before[done] = copies[copied], ~copied
                copied += 1
                count_items(previous, history.inventory)
            for item in range(_ITEM_COUNT):
                step.inventory[item] = history.inventory[item]
            observe(previous, after, step)
            _remember(history, row, after, step)
            done += 1
        history.step, history.row, history.objective, history.distance = row.step, index, row.objective, row.distance
        if row.distance != NO_DISTANCE:
            history.held_distance = row.distance
        for door in range(4):
            history.doors[door] = row.doors[door]
    for index in range(len(rows)):
        if histories[lanes[index]].row == index:
            copy_bytes(ram[index], last_ram[lanes[index]], RAM_SIZE)
            histories[lanes[index]].row = -1
    return -1
