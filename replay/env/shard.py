"""The environments that one thread drives: their consoles, their episodes, and the loop that plays them."""

from collections.abc import Callable, Iterator
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled, for_types_of
from data.rows import NO_ACTION, WRITE, Ending, Guidance, Rows
from replay.console.engine import Engine
from replay.env.log import Log, append_row, enlarged, logged_rows, new_log
from replay.env.states import Branch, State, Trail
from replay.env.warp import RANDOMNESS, Warp, fresh_randomness
from replay.pad import MAX_FRAMES
from replay.transitions import Tracker, Transitions
from replay.transitions.batch import as_bytes, frozen
from replay.zelda.actions import ACTION_COUNT, WAIT_ACTION
from replay.zelda.controller import controller
from replay.zelda.games import Game
from replay.zelda.ram.state import health, item_value, place
from replay.zelda.tasks.referee import Views, judge, new_views
from replay.zelda.tasks.route import UNSET, Route, refill, tabulate
from replay.zelda.tasks.scenario import Scenario

_HEALTH_BYTES: Final = 2
_LAST_POSSIBLE_STEP: Final = 2**31 - 1

Actions = NDArray[np.int8]
# Gives an action for each of a shard's environments. Threads share it, and draw their randomness from `luck()`.
Policy = Callable[["Shard"], Actions]


class Start(NamedTuple):
    state: State
    patience: int | None = None  # steps to its first progress, if that is fewer than the scenario allows


# Gives where the episode with this number starts, or None for the scenario's own start.
Starts = Callable[[int], Start | None]


class Played(NamedTuple):
    """In time order. An episode that goes on from a saved state has no row for step 0."""

    rows: Rows
    env_indices: NDArray[np.int32]  # of each row, within the shard
    steps: Transitions


class Shard:
    """An `Environment` makes it, and numbers its episodes. One that has ended stays as it is until `restart`."""

    def __init__(self, game: Game, scenario: Scenario, guidance: Guidance, engine: Engine, span: slice) -> None:
        self.scenario, self.engine, self.span = scenario, engine, span  # `span` is its part of the environment's batch
        self.size = size = span.stop - span.start
        self.seed = 0
        self.numbers: list[Iterator[int]] = []  # of each environment's episodes
        self.starts: Starts | None = None
        self.halted = False  # another thread sets it, to end `play`
        self.route = tabulate(scenario, game, guidance)
        self.views = new_views(size, len(self.route.refill) + _HEALTH_BYTES + len(RANDOMNESS))
        self.status, self.possible = self.views.status, self.views.possible
        self.action_mask = self.views.allowed if guidance == "hints" else self.possible
        self._view_rows = [[row.data for row in rows] for rows in zip(*map(as_bytes, self.views), strict=True)]
        self.endings = self.status["ending"]
        self.endings[:] = Ending.STOPPED.value
        self._warp = Warp(engine, game, scenario)
        self._tracker = Tracker(size)
        self._actions = np.zeros(size, np.int8)
        self._buttons = np.zeros((size, MAX_FRAMES), np.uint8)
        self._frames = np.zeros(size, np.int32)
        self._use(new_log(8 * size, self.views.writes.shape[1]))
        self._logged = 0
        self._finisher: Callable[..., int] | None = None
        self._trails = [Trail(0, 0)] * size  # without their actions, which are these
        self._taken, self._longest = np.zeros((size, 256), np.int8), 0

    def play(self, policy: Policy, steps: int, after_step: Callable[[Shard], object] | None = None) -> None:
        """So many steps of each environment, or fewer if the episodes run out."""
        for _ in range(steps):
            if self.halted:
                raise InterruptedError
            if np.count_nonzero(self.endings):
                self.restart()
                if self.endings.all():
                    return
            self.step(policy(self))
            if after_step:
                after_step(self)

    def restart(self, envs: NDArray[np.intp] | None = None) -> None:
        """Begin the next episode in these environments, or else wherever the last has ended."""
        for env in (self.endings.nonzero()[0] if envs is None else envs).tolist():
            if (episode := next(self.numbers[env], None)) is None:
                continue
            if self.starts and (start := self.starts(episode)):
                self.restore(env, start.state)
                self.branch(env, self.seed, episode)
                self.status["episode"][env] = episode
                if start.patience:
                    self.status["idle_steps"][env] = max(self.scenario.stuck_steps - start.patience, 0)
            else:
                self.begin(env, episode)

    def begin(self, env: int, episode: int, here: bool = False) -> None:
        """Start an episode at the scenario's start, or else wherever the console is."""
        random = np.random.default_rng([self.seed, episode])
        leg, buttons = 0, np.zeros(0, np.uint8)
        if self.scenario.start.power_on and not here:
            buttons = self._warp.power_on(env, random, self.seed, episode)
        elif not here:
            leg = self._warp.start(env, random)
        self._trails[env] = Trail(self.seed, episode)
        self.views.places[env] = self.status[env : env + 1] = 0
        _begin(self.engine.memory[env], self.route, self.status, env, episode, leg, int(random.integers(1 << 63)))
        self._actions[:] = NO_ACTION
        self._actions[env], self._frames[env], self._buttons[env, : len(buttons)] = WAIT_ACTION, len(buttons), buttons
        self._finish(advance=0)

    def step(self, actions: Actions, masked: bool = False) -> None:
        """Play an action in each environment. A negative one skips it, and an impossible one is a short wait.

        If `masked`, so is any that the action mask bars.
        """
        if len(actions) != self.size:  # compiled code checks no bounds
            raise ValueError(f"{self.size} environments need {self.size} actions, not {len(actions)}.")
        self._prepare(actions, self.action_mask if masked else self.possible)
        self.engine.act(controller, self._actions, self._buttons, self._frames)
        self._finish(advance=1)

    def step_by_buttons(self, play: Callable[[], tuple[int, bytes]]) -> None:
        """A step on a lone console. `play` runs its frames, and returns their action and their buttons."""
        self._prepare(np.array([WAIT_ACTION], np.int8), self.possible)
        self._actions[0], buttons = play()
        self._frames[0], self._buttons[0, : len(buttons)] = len(buttons), list(buttons)
        self._finish(advance=1)

    def luck(self) -> NDArray[np.float64]:
        """A number in [0, 1) for each environment, which depends only on the seed, its episode and its step."""
        return _luck(self.status)

    def trail(self, env: int) -> Trail:
        seed, origin, _, branches = self._trails[env]
        return Trail(seed, origin, self._taken[env, : self.status[env]["step"]].tobytes(), branches)

    def save(self, env: int) -> State:
        """Another shard can restore it once this one's steps so far have been taken and scored."""
        rows = tuple(map(bytearray, self._view_rows[env]))
        return State(self.engine.snapshot(env), rows, self._tracker.save(env, self._logged), self.trail(env))

    def restore(self, env: int, state: State) -> None:
        self._tracker.restore(env, state.history, self._logged)
        self.engine.restore(env, state.console)
        for row, saved in zip(self._view_rows[env], state.rows, strict=True):
            row[:] = saved
        actions = np.frombuffer(state.trail.actions, np.int8)
        self._trails[env] = state.trail
        self._make_room(len(actions))
        self._taken[env, : len(actions)] = actions

    def branch(self, env: int, seed: int, episode: int) -> None:
        """From here on, give an episode the randomness of this seed and number, and fresh time limits.

        From power-on nothing may be written, so there only the policy's luck is fresh.
        """
        random, status = np.random.default_rng([seed, episode]), self.status[env]
        writes = np.array([] if self.scenario.start.power_on else list(fresh_randomness(random).items()), WRITE)
        self.engine.memory[env, writes["address"]] = writes["value"]
        self.views.writes[env, : writes.nbytes], status["write_size"] = writes.view(np.uint8), writes.nbytes
        step, trail = int(status["step"]), self._trails[env]
        status["luck"], status["idle_steps"] = random.integers(1 << 63), 0
        status["last_step"] = min(step + self.scenario.max_steps, _LAST_POSSIBLE_STEP)
        self._trails[env] = trail._replace(branches=(*trail.branches, Branch(step, seed, episode)))

    def follow(self, env: int, trail: Trail, before_step: Callable[[Shard], object] | None = None) -> None:
        """Play an episode again from its start, while the other environments stay as they are."""
        usual, self.seed = self.seed, trail.seed
        self.begin(env, trail.origin)
        self.seed, actions, played = usual, np.full(self.size, NO_ACTION, np.int8), 0
        for branch in [*trail.branches, None]:
            for action in trail.actions[played : branch.step if branch else None]:
                if before_step:
                    before_step(self)
                actions[env] = action
                self.step(actions)
            if branch:
                self.branch(env, branch.seed, branch.episode)
                played = branch.step

    def take(self) -> Played:
        """All that was played since the last call. Score its steps before saving or taking again."""
        log, count = self._log, self._logged
        steps = self._track()
        return Played(self.take_rows(), log.tracked["env_index"][:count].copy(), steps)

    def take_steps(self) -> Transitions:
        """Only the steps, for play that is not recorded. Their RAM lasts until the next step is played."""
        steps, self._logged = self._track(), 0
        return steps

    def take_rows(self) -> Rows:
        """Only the rows, for play that is neither scored nor saved."""
        rows, self._logged = logged_rows(self._log, self._logged), 0
        self._use(new_log(len(self._log.status), self.views.writes.shape[1]))
        return rows

    def _use(self, log: Log) -> None:
        self._log = log
        self._tracked = [frozen(array, array.dtype) for array in (log.ram, log.write_offsets, log.writes)]

    def _track(self) -> Transitions:
        return self._tracker.follow(self._log.tracked[: self._logged], *self._tracked)

    def _prepare(self, actions: Actions, mask: NDArray[np.bool_]) -> None:
        self._make_room(self._longest + 1)
        _prepare(self.engine.memory, self.route, self.status, mask, self.views.writes, actions, self._actions)

    def _make_room(self, steps: int) -> None:
        """`_longest` is at least every episode's length, and is made exact only when it would not fit."""
        self._longest = max(self._longest, steps)
        if self._longest > self._taken.shape[1]:
            self._longest = int(self.status["step"].max()) + 1
            self._taken = np.pad(self._taken, ((0, 0), (0, max(2 * self._longest - self._taken.shape[1], 0))))

    def _finish(self, advance: int) -> None:
        if (needed := self._logged + self.size) > len(self._log.status):
            self._use(enlarged(self._log, 2 * needed, self.views.writes.shape[1]))
        step = self._actions, self._buttons, self._frames, advance
        arguments = self.engine.memory, self.route, self.views, *step, self._taken, self._log, self._logged
        self._finisher = self._finisher or for_types_of(_finish, arguments)
        self._logged = self._finisher(*arguments)


def compile_referee(scenario: Scenario, game: Game) -> None:
    """A step of no consoles."""
    memory, buttons, actions = np.zeros((0, 0), np.uint8), np.zeros((0, 0), np.uint8), np.zeros((1, 0), np.int8)
    step = actions[0], buttons, np.zeros(0, np.int32), 0
    _finish(memory, tabulate(scenario, game, "none"), new_views(0, 1), *step, actions, new_log(0, 1), 0)


@compiled
def _begin(
    ram: NDArray[np.uint8], route: Route, statuses: NDArray[np.void], env: int, episode: int, leg: int, luck: int
) -> None:
    status, rules = statuses[env], route.rules[0]
    status["episode"] = status["origin"] = episode
    status["luck"], status["last_step"] = luck, rules["max_steps"]
    status["layout"] = status["ware_held"] = UNSET
    status["leg"] = status["first_leg"] = min(leg, len(route.legs))
    status["place"] = status["home"] = place(ram)
    status["goal_item_at_start"] = item_value(ram, rules["goal_item"]) if rules["goal_item"] != UNSET else 0


@compiled
def _prepare(
    memory: NDArray[np.uint8],
    route: Route,
    statuses: NDArray[np.void],
    possible: NDArray[np.bool_],
    writes: NDArray[np.uint8],
    wanted: Actions,
    actions: Actions,
) -> None:
    for env in range(len(actions)):
        action, status = wanted[env], statuses[env]
        if action < 0 or status["ending"]:
            actions[env] = NO_ACTION
            continue
        actions[env] = action if action < ACTION_COUNT and possible[env, action] else WAIT_ACTION
        status["write_size"] = refill(memory[env], route, writes[env], status["write_size"])
        status["health"] = health(memory[env])


@compiled
def _finish(
    memory: NDArray[np.uint8],
    route: Route,
    views: Views,
    actions: Actions,
    buttons: NDArray[np.uint8],
    frames: NDArray[np.int32],
    advance: int,
    taken: Actions,
    log: Log,
    row: int,
) -> int:
    for env in range(len(actions)):
        if actions[env] < 0:
            continue
        status = views.status[env]
        status["action"] = actions[env] if advance else NO_ACTION
        taken[env, status["step"]] = actions[env]
        status["step"] += advance
        status["idle_steps"] += advance
        judge(memory[env], route, views, env, frames[env])
        append_row(log, row, memory[env], views, env, buttons[env, : frames[env]])
        status["write_size"] = 0
        row += 1
    return row


@allocating
def _luck(statuses: NDArray[np.void]) -> NDArray[np.float64]:
    draws = np.empty(len(statuses))
    for env in range(len(statuses)):
        draws[env] = luck_of(statuses[env])
    return draws


@compiled
def luck_of(status: Any) -> float:
    """SplitMix64, which can jump straight to any step."""
    bits = status["luck"] + np.uint64(status["step"] + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
