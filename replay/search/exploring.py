"""Finds a way to a scenario's goal, by going on from the states that have got furthest."""

import time
from collections.abc import Callable
from random import Random
from threading import Lock
from typing import Final, NamedTuple, cast

from data.rows import Ending
from replay.env.environment import Environment
from replay.env.states import State, Trail
from replay.search.archive import Cell, Entry
from replay.search.bursts import Attempt, Burst, Search
from replay.search.habits import Habit
from replay.search.novelty import USUAL_HABITS, Novelty
from replay.zelda.actions import Objective
from replay.zelda.events.facts import Step
from replay.zelda.ram.state import ITEMS, LEVEL_SHIFT, Ram
from replay.zelda.tasks.discovery import count_dungeon_marks
from replay.zelda.tasks.referee import Views
from replay.zelda.world.rooms import STAIRS

_CAPACITY: Final = 8192  # states
_SWORD, _TRIFORCE = ITEMS.index("sword"), ITEMS.index("triforce")
_UNARMED, _IN_DUNGEON = 0.001, 100.0  # factors of a region's priority
_PULL: Final = 2.0  # how many times a region's priority rises with each leg or mark
_MOST_PULLS: Final = 500  # past this, a float overflows
_BY_LEVEL: Final = 0.3  # the share of draws for which every level is alike, so that a dead end cannot take them all
_TO_STAIRS: Final = 0.4  # of the plans to leave a room that has some
_STEPS_PER_HEART: Final = 200  # that a state with more health may have taken
_UNGUIDED_HABITS: Final = {Habit.WANDER: 1.0, Habit.FIGHT: 3.0, Habit.COLLECT: 2.0, Habit.LEAVE: 5.0, Habit.GO_TO: 0.5}


class Exploration(NamedTuple):
    """What has been found, and how much was searched."""

    trail: Trail  # the shortest win or, with none, the episode that got furthest
    won: bool
    rooms: int
    steps: int
    frames: int
    seconds: float


def explore(
    environment: Environment,
    seconds: float | None,
    steps: int | None = None,
    watch: Callable[[Exploration], object] = lambda so_far: None,
) -> Exploration:
    """Search until the first win, or until either budget is spent. `watch` is shown it again if it is interrupted."""
    explorer = _Explorer(environment)
    search = Search(environment, explorer)
    search.burst(environment.shards[0])  # before the clock starts, since it may have to be compiled
    started = time.monotonic()

    def so_far() -> Exploration:
        found = explorer.best, explorer.won, len(explorer.rooms)
        return Exploration(*found, search.steps, explorer.frames, time.monotonic() - started)

    def is_over() -> bool:
        now = so_far()
        return now.won or (seconds is not None and now.seconds >= seconds) or (steps is not None and now.steps >= steps)

    try:
        search.run(is_over, lambda: watch(so_far()))
    except KeyboardInterrupt:
        watch(so_far())
        raise
    return so_far()


class _Explorer(Novelty):
    def __init__(self, environment: Environment) -> None:
        super().__init__(_cell, _score, _CAPACITY, _UNGUIDED_HABITS if environment.guidance == "none" else USUAL_HABITS)
        self.best, self.won = Trail(environment.seed, 0), False
        self.rooms: set[int] = set()
        self.frames = 0
        self._best_merit = (False, -1, 0, 0)
        self._reviewing = Lock()

    def draw(self, random: Random) -> Entry:
        if random.random() >= _BY_LEVEL:
            return self.archive.draw(random)
        level = random.choice(sorted({room >> LEVEL_SHIFT for room in self.rooms.copy()} or {0}))
        return self.archive.draw(random, lambda region: region[0] >> LEVEL_SHIFT == level)

    def attempt(self, habit: Habit, random: Random) -> Attempt:
        start, plan, _ = super().attempt(habit, random)
        has_stairs = start and habit == Habit.LEAVE and (Views(*start.state.views).walk & STAIRS).any()
        if has_stairs and random.random() < _TO_STAIRS:
            plan = plan._replace(target=Objective.STAIRS)
        return Attempt(start, plan)

    def review(self, burst: Burst, random: Random) -> None:
        super().review(burst, random)
        with self._reviewing:
            self.rooms.update(burst.steps.place.tolist())
            self.frames += int(burst.steps.frames.sum())
            for env, status in enumerate(burst.shard.status):
                won = bool(status["ending"] == Ending.WIN.value)
                how_far = (0, 0) if won else (int(status["leg"] + status["marks"]), int(status["found"]))
                if (merit := (won, *how_far, -int(status["step"]))) > self._best_merit:
                    self.best, self.won, self._best_merit = burst.shard.trail(env), won, merit


def _cell(step: Step, state: State) -> Cell:
    """Each gain in headway makes a place new again. With no route, only a Triforce does that for the overworld."""
    place, level = int(step["place"]), int(step["place"]) >> LEVEL_SHIFT
    armed, headway = bool(step["inventory"][_SWORD]), int(step["leg"])
    if not step["has_route"]:
        headway = int(count_dungeon_marks(cast(Ram, state.history.ram)) if level else step["inventory"][_TRIFORCE])
    spot = int(step["x"]) >> 5, int(step["y"]) >> 5, int(step["enemies"]) if level else 0
    priority = _PULL ** min(headway, _MOST_PULLS) * (_IN_DUNGEON if level else 1) * (1 if armed else _UNARMED)
    return Cell((place, armed, headway), spot, priority)


def _score(step: Step) -> float:
    return float(_STEPS_PER_HEART * step["health"] - step["step"])
