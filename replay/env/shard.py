"""A batch of consoles that play a scenario. Recording, training and the Gymnasium environment all play through it."""

from collections.abc import Callable
from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, copy_bytes
from data.rows import NO_ACTION, RAM_SIZE, WRITE, Ragged, Rows, TraceInfo
from replay.console.engine import Engine
from replay.console.engines import choose_engine, open_engine
from replay.env.warp import Warp
from replay.pad import MAX_FRAMES
from replay.zelda.actions import ACTION_COUNT, WAIT_ACTION
from replay.zelda.controller import controller
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import health, item_value, place
from replay.zelda.tasks.referee import STATUS, Views, judge, new_views
from replay.zelda.tasks.route import UNSET, Route, refill, tabulate
from replay.zelda.tasks.scenario import Scenario
from replay.zelda.world.rooms import GRID_SIZE

_HEALTH_BYTES: Final = 2
_FROM_STATUS: Final = [name for name in Rows._fields if name in (STATUS.names or ())]


class Players:
    """One thread drives a batch. An episode that has ended stays as it is until `begin` starts another."""

    def __init__(self, game: Game, scenario: Scenario, engine: str | Engine, consoles: int, seed: int) -> None:
        self.game, self.scenario, self.seed, self.size = game, scenario, seed, consoles
        self.engine = (
            open_engine(choose_engine(engine, game.verified), game.rom, consoles) if isinstance(engine, str) else engine
        )
        try:
            self._warp = Warp(self.engine, game, scenario)
        except BaseException:
            self.engine.close()
            raise
        self.route = tabulate(scenario, game)
        self.views = new_views(consoles)
        self.status, self.possible, self.allowed = self.views.status, self.views.possible, self.views.allowed
        self._actions = np.zeros(consoles, np.int8)
        self._buttons = np.zeros((consoles, MAX_FRAMES), np.uint8)
        self._frames = np.zeros(consoles, np.int32)
        self._writes = np.zeros((consoles, WRITE.itemsize * (len(self.route.refill) + _HEALTH_BYTES)), np.uint8)
        self._write_sizes = np.zeros(consoles, np.int32)
        self._log = _Log(8 * consoles, self._writes.shape[1])

    def begin(self, console: int, episode: int, snapshot: NDArray[np.uint8] | None = None) -> None:
        """Start an episode: at the scenario's start, or from a snapshot with fresh randomness."""
        random = np.random.default_rng([self.seed, episode])
        status = self.status[console : console + 1]
        if snapshot is None:
            leg = self._warp.start(console, random)
            _begin(self.engine.memory, self.route, self.status, console, leg)
        else:
            self.engine.restore(console, snapshot[STATUS.itemsize :])
            self._warp.reseed(console, random)
            status[:] = snapshot[: STATUS.itemsize].view(STATUS)
        self._open(console, episode, int(random.integers(1 << 63)))

    def begin_here(self, console: int, episode: int) -> None:
        """Start an episode wherever Link is, with the whole route behind him, so that he has no objective."""
        _begin(self.engine.memory, self.route, self.status, console, len(self.route.legs))
        self._open(console, episode, luck=0)

    def _open(self, console: int, episode: int, luck: int) -> None:
        status = self.status[console : console + 1]
        status["episode"], status["luck"], status["layout"] = episode, luck, UNSET
        status["origin"] = episode
        status["step"] = status["idle_steps"] = status["ending"] = 0
        self._actions[:] = NO_ACTION
        self._actions[console] = WAIT_ACTION
        self._frames[console] = self._write_sizes[console] = 0
        self._finish(advance=0)

    def step(self, actions: NDArray[np.int8]) -> None:
        """Play an action on each console. A negative one skips it, and an impossible one is a short wait."""
        if len(actions) != self.size:  # compiled code checks no bounds
            raise ValueError(f"{self.size} consoles need {self.size} actions, not {len(actions)}.")
        self._prepare(actions)
        self.engine.act(controller, self._actions, self._buttons, self._frames)
        self._finish(advance=1)

    def step_by_buttons(self, play: Callable[[], tuple[int, bytes]]) -> None:
        """A step on a lone console. `play` runs its frames, and returns their action and their buttons."""
        self._prepare(np.array([WAIT_ACTION], np.int8))
        self._actions[0], buttons = play()
        self._frames[0], self._buttons[0, : len(buttons)] = len(buttons), list(buttons)
        self._finish(advance=1)

    def luck(self) -> NDArray[np.float64]:
        """A number in [0, 1) for each console, which depends only on the seed, its episode and its step."""
        return _luck(self.status)

    def snapshot(self, console: int) -> NDArray[np.uint8]:
        """A console and its progress. It holds bytes of the ROM, so it must not be published."""
        return np.concatenate([self.status[console : console + 1].view(np.uint8), self.engine.snapshot(console)])

    def take_rows(self) -> tuple[Rows, NDArray[np.int32]]:
        """The rows made since the last call, in time order, and the console that made each."""
        log, self._log = self._log, _Log(self._log.capacity, self._writes.shape[1])
        return log.filled()

    def trace_info(self, policy_name: str) -> TraceInfo:
        return trace_info(self.game, self.scenario, policy_name, self.seed)

    def close(self) -> None:
        self.engine.close()

    def _prepare(self, actions: NDArray[np.int8]) -> None:
        memory = self.engine.memory
        _prepare(
            memory, self.route, self.status, self.possible, actions, self._actions, self._writes, self._write_sizes
        )

    def _finish(self, advance: int) -> None:
        log = self._log
        log.reserve(self.size)
        step = (self._actions, self._buttons, self._frames, self._writes, self._write_sizes)
        log.count = _finish(self.engine.memory, self.route, self.views, *step, advance, log.count, *log.arrays)


def trace_info(game: Game, scenario: Scenario, policy_name: str, seed: int) -> TraceInfo:
    return TraceInfo(
        game=game.name,
        rom_sha1=game.sha1,
        scenario_name=scenario.name,
        scenario=scenario.as_data(),
        policy=policy_name,
        seed=seed,
    )


class _Log:
    """Rows as compiled code appends them. Pages that it never reaches cost no memory."""

    def __init__(self, capacity: int, write_size: int) -> None:
        self.count, self._write_size = 0, write_size
        self._allocate(capacity)

    def _allocate(self, capacity: int) -> None:
        self.capacity = capacity
        self.arrays: tuple[NDArray, ...] = (
            np.empty(capacity, np.int32),
            np.empty(capacity, STATUS),
            np.empty((capacity, RAM_SIZE), np.uint8),
            np.empty((capacity, GRID_SIZE), np.uint8),
            np.empty((capacity, 4), np.uint8),
            np.zeros(capacity + 1, np.int32),
            np.empty(capacity * MAX_FRAMES, np.uint8),
            np.zeros(capacity + 1, np.int32),
            np.empty(capacity * self._write_size, np.uint8),
        )

    def reserve(self, rows: int) -> None:
        if self.count + rows > self.capacity:
            smaller = self.arrays
            self._allocate(2 * (self.count + rows))
            for old, new in zip(smaller, self.arrays, strict=True):
                new[: len(old)] = old

    def filled(self) -> tuple[Rows, NDArray[np.int32]]:
        consoles, status, ram, walk, doors = (array[: self.count] for array in self.arrays[:5])
        buttons, writes = (
            Ragged(offsets[: self.count + 1], values[: offsets[self.count]])
            for offsets, values in (self.arrays[5:7], self.arrays[7:])
        )
        columns = {name: status[name].copy() for name in _FROM_STATUS}
        return Rows(ram=ram, walk=walk, doors=doors, buttons=buttons, writes=writes, **columns), consoles


@compiled
def _begin(memory: NDArray[np.uint8], route: Route, statuses: NDArray[np.void], console: int, leg: int) -> None:
    status, ram, goal_item = statuses[console], memory[console], route.rules[0]["goal_item"]
    status["leg"] = status["first_leg"] = leg
    status["place"] = status["home"] = place(ram)
    status["task"] = status["damage"] = 0
    status["goal_item_at_start"] = item_value(ram, goal_item) if goal_item != UNSET else 0


@compiled
def _prepare(
    memory: NDArray[np.uint8],
    route: Route,
    statuses: NDArray[np.void],
    possible: NDArray[np.bool_],
    wanted: NDArray[np.int8],
    actions: NDArray[np.int8],
    writes: NDArray[np.uint8],
    write_sizes: NDArray[np.int32],
) -> None:
    for console in range(len(actions)):
        action = wanted[console]
        if action < 0 or statuses[console]["ending"]:
            actions[console] = NO_ACTION
            continue
        actions[console] = action if action < ACTION_COUNT and possible[console, action] else WAIT_ACTION
        write_sizes[console] = refill(memory[console], route, writes[console])
        statuses[console]["health"] = health(memory[console])


@compiled
def _finish(
    memory: NDArray[np.uint8],
    route: Route,
    views: Views,
    actions: NDArray[np.int8],
    buttons: NDArray[np.uint8],
    frames: NDArray[np.int32],
    writes: NDArray[np.uint8],
    write_sizes: NDArray[np.int32],
    advance: int,
    row: int,
    log_consoles: NDArray[np.int32],
    log_status: NDArray[np.void],
    log_ram: NDArray[np.uint8],
    log_walk: NDArray[np.uint8],
    log_doors: NDArray[np.uint8],
    button_offsets: NDArray[np.int32],
    log_buttons: NDArray[np.uint8],
    write_offsets: NDArray[np.int32],
    log_writes: NDArray[np.uint8],
) -> int:
    for console in range(len(actions)):
        if actions[console] < 0:
            continue
        status = views.status[console]
        status["action"] = actions[console] if advance else NO_ACTION
        status["step"] += advance
        status["idle_steps"] += advance
        judge(memory[console], route, views, console, frames[console])

        log_consoles[row], log_status[row] = console, status
        copy_bytes(memory[console], log_ram[row], RAM_SIZE)
        log_ram[row, at.UNPUBLISHED_START : at.UNPUBLISHED_END] = 0
        copy_bytes(views.walk[console], log_walk[row], GRID_SIZE)
        copy_bytes(views.doors[console], log_doors[row], 4)
        copy_bytes(buttons[console], log_buttons[button_offsets[row] :], frames[console])
        button_offsets[row + 1] = button_offsets[row] + frames[console]
        copy_bytes(writes[console], log_writes[write_offsets[row] :], write_sizes[console])
        write_offsets[row + 1] = write_offsets[row] + write_sizes[console]
        row += 1
    return row


@compiled
def _luck(statuses: NDArray[np.void]) -> NDArray[np.float64]:
    draws = np.empty(len(statuses))
    for console in range(len(statuses)):  # SplitMix64, which can jump straight to any step
        bits = statuses[console]["luck"] + np.uint64(statuses[console]["step"] + 1) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        draws[console] = ((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
    return draws
