"""Follows episodes from batch to batch, so that no fact depends on where a batch was cut."""

from collections.abc import Hashable
from functools import partial
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from data.compiled import compiled, copy_bytes, inlined, variable
from data.errors import InputError
from data.rows import GRID_COLUMNS, NO_DISTANCE, RAM_SIZE, WRITE, Rows
from replay.transitions.batch import Addresses, Indices, Transitions, as_bytes, frozen
from replay.transitions.history import History, Mark, Recall, Sightings
from replay.transitions.prefetch import prefetch
from replay.zelda.actions import Kind, Objective, direction_of, kind_of
from replay.zelda.events.facts import FACTS, Step
from replay.zelda.events.observing import count_items, observe
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import tile
from replay.zelda.ram.state import ITEMS, LEVEL_SHIFT, PLACES, Ram, place
from replay.zelda.tasks.discovery import visit
from replay.zelda.world.rooms import doorstep, is_locked

_ITEM_COUNT: Final = len(ITEMS)
_BLANK: Final = np.zeros(1, FACTS)
_WRITE_SIZE: Final = WRITE.itemsize

_HISTORY: Final = np.dtype(
    [
        ("step", "i4"),
        ("row", "i4"),  # where the environment's last row is in this batch, or -1 if an earlier batch had it
        ("objective", "i4"),
        ("distance", "i4"),
        ("held_distance", "i4"),
        ("leg", "i4"),
        ("covered", "i4"),
        ("covered_at_entrance", "i4"),
        ("doors", "u1", 4),
        ("inventory", "i2", _ITEM_COUNT),
        ("collected", "i2", _ITEM_COUNT),
        ("visited", "u1", PLACES // 8),  # a bit each
        ("tile_visits", "i4", 32 * 32),
    ],
    align=True,
)
Past = Any  # one such record

# The small columns of a row, gathered so that compiled code takes them as one argument.
ROW: Final = np.dtype(
    [("episode", "i8"), ("doors", "u1", 4)]
    + [(name, "i4") for name in ("step", "action", "ending", "leg", "objective", "distance", "distance_on_old_map")]
    + [("found", "i4"), ("env_index", "i4"), ("frames", "i4"), ("on_route", "?")],
    align=True,
)
_FROM_ROWS: Final = [name for name in ROW.names or () if name in Rows._fields]
_CUT: Final = np.dtype([(name, "i4") for name in ("row", "env_index", "slot", "restores")])  # a `Mark`

# glibc keeps freed memory only up to twice the largest block that it has freed (see mallopt(3)). Without this one, it
# would hand each batch's arrays back to the system, and fault them in again for the next.
np.empty(16 << 20, np.uint8)


class Tracker:
    """Turns rows into transitions. Each environment's rows, like a trace's, are a series of whole episodes."""

    def __init__(self, num_envs: int = 1) -> None:
        self._history = np.zeros(num_envs, _HISTORY)
        self._history["step"] = self._history["row"] = -1
        self._ram = np.zeros((num_envs, RAM_SIZE), np.uint8)
        self._sightings: list[dict[Hashable, Sightings]] = [{} for _ in range(num_envs)]
        self._marks: list[Mark] = []

    def save(self, env_index: int, rows_to_come: int = 0) -> History:
        """An environment's history, as it will be after so many rows of the next batch."""
        history = History()
        self._mark(Mark(rows_to_come, env_index, history, restores=False))
        return history

    def restore(self, env_index: int, history: History, rows_to_come: int = 0) -> None:
        self._mark(Mark(rows_to_come, env_index, history, restores=True))

    def _mark(self, mark: Mark) -> None:
        env, history = mark.env_index, mark.history
        if mark.row:
            self._marks.append(mark)
        elif mark.restores:
            history.write(as_bytes(self._history)[env], self._ram[env])
            self._sightings[env] = {call: sightings.copy() for call, sightings in history.sightings.items()}
        else:
            history.read(as_bytes(self._history)[env], self._ram[env])
            history.sightings = {call: sightings.copy() for call, sightings in self._sightings[env].items()}

    def advance(self, rows: Rows, env_indices: ArrayLike = 0) -> Transitions:
        """A transition for each row whose step is not 0, in row order.

        `env_indices` gives each row's environment. Each one's rows come in time order, interleaved in any way.
        """
        count = len(rows.step)
        small = np.empty(count, ROW)
        for name in _FROM_ROWS:
            small[name] = getattr(rows, name)
        small["env_index"], small["frames"] = env_indices, rows.buttons.offsets[1:] - rows.buttons.offsets[:-1]
        ram = frozen(rows.ram, np.uint8)
        offsets, writes = frozen(rows.writes.offsets, np.int32), frozen(rows.writes.values, np.uint8)
        if ram.shape != (count, RAM_SIZE) or len(offsets) != count + 1 or offsets[-1] > len(writes):
            raise ValueError(f"{count} rows, but RAM of shape {ram.shape} and {len(offsets) - 1} writes")
        return self.follow(small, ram, offsets, writes)

    def follow(
        self, rows: NDArray[Any], ram: NDArray[np.uint8], offsets: NDArray[np.int32], writes: NDArray[np.uint8]
    ) -> Transitions:
        """`advance`, for a ROW of each. The other arrays are `frozen`, and hold at least as many."""
        count = len(rows)
        marks, self._marks = self._marks, []
        (after,) = (rows["step"] != 0).nonzero()
        steps = np.frombuffer(np.empty(len(after) * FACTS.itemsize, np.uint8), FACTS)  # quicker for a lone step
        # The RAM before a step is usually an earlier row. If not, it is a copy, whose index is stored inverted.
        before = np.empty(len(after), np.int64)
        most_copies = len(self._ram) + len(marks) + (offsets.item(count) - offsets.item(0)) // _WRITE_SIZE
        copies = np.empty((min(count, most_copies), RAM_SIZE), np.uint8)
        cuts, kept, kept_ram = _lay_out(marks) if marks else _NO_MARKS
        row = _advance(
            rows, ram, offsets, writes, self._history, self._ram, cuts, kept, kept_ram, steps, before, copies
        )
        if row < count:
            step, episode, env = rows[["step", "episode", "env_index"]][row]
            raise InputError(
                f"Step {step} of episode {episode}, in environment {env} of "
                f"{len(self._ram)}, does not follow that one's last row. Pass every row, starting with step 0."
            )
        if marks:
            for mark, record, its_ram in zip(marks, as_bytes(kept), kept_ram, strict=True):
                if not mark.restores:
                    mark.history.read(record, its_ram)

        readers = partial(_read_before, ram, copies, before), partial(_read_after, ram, after)
        return Transitions(steps, *readers, Recall(self._sightings, marks, after))


def _lay_out(marks: list[Mark]) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.uint8]]:
    """A _CUT for each, and slots for the histories and RAM that they save or restore."""
    kept, kept_ram = np.empty(len(marks), _HISTORY), np.empty((len(marks), RAM_SIZE), np.uint8)
    slots: dict[History, int] = {}
    for slot, mark in enumerate(marks):
        if slots.setdefault(mark.history, slot) == slot and mark.restores:
            mark.history.write(as_bytes(kept)[slot], kept_ram[slot])
    cuts = [(mark.row, mark.env_index, slots[mark.history], mark.restores) for mark in marks]
    return np.array(cuts, _CUT), kept, kept_ram


_NO_MARKS: Final = _lay_out([])


def _read_before(
    ram: NDArray[np.uint8], copies: NDArray[np.uint8], before: Indices, which: Indices | slice, addresses: Addresses
) -> NDArray[np.uint8]:
    sources = before[which]
    values = ram[np.maximum(sources, 0), addresses]
    values[sources < 0] = copies[~sources[sources < 0], addresses]
    return values


def _read_after(
    ram: NDArray[np.uint8], after: Indices, which: Indices | slice, addresses: Addresses
) -> NDArray[np.uint8]:
    return ram[after[which], addresses]


@compiled
def _begin(history: Past, ram: Ram) -> None:
    history.held_distance = history.covered = history.covered_at_entrance = 0
    count_items(ram, history.inventory)
    history.collected.fill(0)
    history.visited.fill(0)
    history.tile_visits.fill(0)
    visit(history.visited, place(ram))


@compiled
def _cover(history: Past, row: Any, after: Ram, step: Step) -> None:
    """Within an objective this moves as its distance does. A new objective takes up where the last left off."""
    step.covered_before = history.covered
    if step.captured:
        history.covered = history.covered_at_entrance
    elif step.came_round:  # only the maze's count tells the right way from a wrong one
        history.covered += 1 if after[at.MAZE_STEP] else -1
    elif step.place != step.place_before:
        history.covered += 1 if row.on_route else -1
        if (step.place ^ step.place_before) >> LEVEL_SHIFT:
            history.covered_at_entrance = history.covered
    else:
        killed = step.kills[0] + step.kills[1] + step.kills[2] + step.kills[3] > 0
        distance = row.distance_on_old_map if killed or row.objective != history.objective else row.distance
        if distance != NO_DISTANCE and history.distance != NO_DISTANCE:
            history.covered += history.distance - distance
    step.covered = history.covered


@inlined
def _remember(history: Past, row: Any, after: Ram, step: Step) -> None:
    """Fill in the facts that need the route or the episode's past."""
    step.has_route = step.has_distances = history.objective != Objective.NONE
    step.leg, step.objective_before, step.objective = row.leg, history.objective, row.objective
    step.distance_before, step.distance = history.distance, row.distance_on_old_map
    step.held_distance_before = history.held_distance
    step.held_distance = history.held_distance if row.distance == NO_DISTANCE else row.distance
    step.on_route, step.found, step.leg_before = row.on_route, row.found, history.leg
    if step.has_route:
        _cover(history, row, after, step)
    else:
        step.covered_before = step.covered = history.covered
    if row.on_route:
        step.visited = visit(history.visited, step.place)
    if step.inventory_changed:
        for item in range(_ITEM_COUNT):
            history.inventory[item] = step.inventory[item]
            history.collected[item] += step.change[item]
    step.collected = history.collected

    x, y = tile(after, variable(0))
    same_room, is_move = step.place == step.place_before and not step.came_round, step.kind == Kind.MOVE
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
    ram: NDArray[np.uint8],
    offsets: NDArray[np.int32],
    writes: NDArray[np.uint8],
    histories: NDArray[Any],
    last_ram: NDArray[np.uint8],
    cuts: NDArray[Any],
    kept: NDArray[Any],
    kept_ram: NDArray[np.uint8],
    steps: NDArray[Any],
    before: NDArray[np.int64],
    copies: NDArray[np.uint8],
) -> int:
    """Returns how many rows it took: all, unless one does not follow on."""
    done = copied = cuts_made = 0
    for index in range(len(rows) + 1):
        while cuts_made < len(cuts) and cuts[cuts_made].row <= index:
            env, slot = cuts[cuts_made].env_index, cuts[cuts_made].slot
            if cuts[cuts_made].restores:
                histories[env] = kept[slot]
                copy_bytes(kept_ram[slot], last_ram[env], RAM_SIZE)
            else:
                kept[slot], last = histories[env], histories[env].row
                kept[slot].row = -1
                copy_bytes(last_ram[env] if last < 0 else ram[last], kept_ram[slot], RAM_SIZE)
            cuts_made += 1
        if index == len(rows):
            break
        prefetch(ram[min(index + 2, len(rows) - 1)])
        row, env = rows[index], rows[index].env_index
        if not 0 <= env < len(histories) or row.step not in (0, np.int64(histories[env].step) + 1):
            return index
        history, after = histories[env], ram[index]
        if row.step == 0:
            _begin(history, after)
        else:
            steps[done] = _BLANK[0]
            step = steps[done]
            step.episode, step.step, step.env_index, step.ending = row.episode, row.step, env, row.ending
            step.frames = row.frames
            step.kind, step.direction = kind_of(row.action), direction_of(row.action)
            step.overridden = offsets[index + 1] > offsets[index]
            before[done] = history.row
            previous = last_ram[env] if history.row < 0 else ram[history.row]
            if step.overridden or history.row < 0:
                copy_bytes(previous, copies[copied], RAM_SIZE)
                for write in range(offsets[index], offsets[index + 1] - _WRITE_SIZE + 1, _WRITE_SIZE):
                    address = writes[write] + 256 * writes[write + 1]
                    if address < RAM_SIZE:
                        copies[copied, address] = writes[write + 2]
                previous, before[done] = copies[copied], ~copied
                copied += 1
                count_items(previous, history.inventory)
            step.inventory = history.inventory
            observe(previous, after, step)
            _remember(history, row, after, step)
            done += 1
        history.step, history.row, history.objective, history.distance = row.step, index, row.objective, row.distance
        history.leg = row.leg
        if row.distance != NO_DISTANCE:
            history.held_distance = row.distance
        for door in range(4):
            history.doors[door] = row.doors[door]
    for index in range(len(rows)):
        env = rows[index].env_index
        if histories[env].row == index:
            copy_bytes(ram[index], last_ram[env], RAM_SIZE)
            histories[env].row = -1
    return len(rows)
