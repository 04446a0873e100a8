"""Beam search along a route: play on from the few states that have done best in the same number of steps."""

import math
from random import Random
from threading import Lock
from typing import Final

import numpy as np
from numpy.typing import NDArray

from replay.env.states import State
from replay.search.archive import Archive, Cell, Entry
from replay.search.bursts import Attempt, Burst
from replay.search.habits import Habit, Plan
from replay.transitions import Transitions
from replay.zelda.actions import Objective, Tool
from replay.zelda.events.facts import Step
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEMS
from replay.zelda.tasks.route import KEPT, Route
from replay.zelda.world.obstacles import MAZES
from replay.zelda.world.rooms import BOMBABLE, GRID_SIZE

_STEPS, _HASTY_STEPS = 8, 4  # of a burst
_HASTY_CARE: Final = 0.4  # for health, as a share of the usual
LEAST_WIDTH: Final = 64  # bursts from each generation
MOST_WIDTH: Final = 4096
_PARENTS: Final = 8  # one state in so many is gone on from
_PATIENCE: Final = 960  # steps on one leg, before it goes back

# What things are worth, in frames.
_TILE, _HIT_POINT, _LEG, _TASK, _STAGE = 8, 35, 600, 400, 150
_HEART, _LOG_HEALTH, _BEAMS, _BOMB, _LIT_FUSE, _RUPEE, _SHORTFALL = 80, 500, 120, 70, 110, 2, 1500
_SHORTEST_STEP, _LONGEST_STEP = 6, 24  # a step is charged within these, or scrolls and menus would be put off for ever

_HABITS: Final = {Habit.RUSH: 5, Habit.GUIDE: 4, Habit.FIGHT: 1, Habit.COLLECT: 0.5, Habit.GO_TO: 0.5, Habit.WAIT: 0.3}
_MISTAKES: Final = (0.0, 0.0, 0.1, 0.1, 0.3)
_KEPT_ITEMS: Final = [ITEMS.index(item) for item in KEPT]
_BOMBS, _RUPEES = ITEMS.index("bombs"), ITEMS.index("rupees")


class Beam:
    """A `Strategy` for one pass from the start to the goal. Where it sticks, it goes back, and further each time.

    The archive's regions are generations. An entry's notes are what its way here has earned. A hasty pass is for a
    quicker win: it chooses more often, and risks more.
    """

    def __init__(self, route: Route, width: int, is_hasty: bool = False) -> None:
        self.width, self.burst_steps = width, _HASTY_STEPS if is_hasty else _STEPS
        self._care = _HASTY_CARE if is_hasty else 1.0
        self._route, self._archive = route, Archive(4 * MOST_WIDTH // _PARENTS)
        self._tasks_before = np.concatenate([[0], np.count_nonzero(route.tasks["objective"], axis=1).cumsum()])
        self._arrivals: dict[int, Entry] = {}  # by leg
        self.leg = 0
        self._generation = self._drawn = self._since_arrival = self._setbacks = self._stuck_at = 0
        self._lock = Lock()

    def go_on_from(self, step: Step, state: State) -> None:
        """Take up an episode, of which it is given states in order."""
        entry = Entry(state, 0.0, 0.0)
        self._arrivals.setdefault(int(step["leg"]), entry)
        self._restart(entry)

    def choose(self, count: int, random: Random) -> list[Attempt]:
        with self._lock:
            if self._drawn >= self.width and self._archive.best(self._generation + 1, 1):
                self._advance()
            if self._since_arrival > _PATIENCE or self._drawn > 16 * self.width:
                self._go_back()
            self._drawn += count
            parents: list = self._archive.best(self._generation, self.width // _PARENTS) or [None]
            starts = random.choices(parents, [1 / (2 + rank) for rank in range(len(parents))], k=count)
            habits = random.choices(list(_HABITS), list(_HABITS.values()), k=count)
            plans = [Plan(habit, random.choice(_MISTAKES), random.randrange(GRID_SIZE)) for habit in habits]
            return [Attempt(start, plan, self._generation + 1) for start, plan in zip(starts, plans, strict=True)]

    def review(self, burst: Burst, random: Random) -> None:
        earned, records = _earnings(burst.steps), burst.steps.records
        for attempt, rows, stops in burst.excursions:
            for steps, state in stops:
                step, notes = records[rows[steps - 1]], float(earned[rows[:steps]].sum())
                notes += attempt.start.notes if attempt.start else -int(state.status["frames"])
                spot = int(step["place"]), int(step["x"]) >> 3, int(step["y"]) >> 3, int(step["population"])
                entry = Entry(state, notes + self._worth(state, step), notes)
                with self._lock:
                    if attempt.purpose >= self._generation:
                        self._archive.offer(Cell(attempt.purpose, spot), entry)

    def _advance(self) -> None:
        self._generation, self._drawn = self._generation + 1, 0
        self._archive.forget(lambda generation: generation < self._generation)
        (leader,) = self._archive.best(self._generation, 1)
        self._since_arrival += self.burst_steps
        if (leg := int(leader.state.status["leg"])) > self.leg:
            self.leg, self._since_arrival, self._arrivals[leg] = leg, 0, leader
            self._setbacks *= leg <= self._stuck_at

    def _go_back(self) -> None:
        self._stuck_at = max(self._stuck_at, self.leg)
        limit = self._stuck_at - (1 << self._setbacks >> 1)
        self._setbacks += 1
        self._arrivals = {leg: entry for leg, entry in self._arrivals.items() if leg <= limit}
        self._restart(self._arrivals[max(self._arrivals)] if self._arrivals else None)
        self._setbacks *= bool(self._arrivals)

    def _restart(self, entry: Entry | None) -> None:
        self._generation += 4  # past any burst that is still being played
        self._drawn = self._since_arrival = 0
        self.leg = int(entry.state.status["leg"]) if entry else 0
        self._archive.forget(lambda generation: True)
        if entry:
            self._archive.offer(Cell(self._generation, None), entry)

    def _worth(self, state: State, step: Step) -> float:
        status, held, hearts = state.status, step["inventory"].tolist(), float(step["health"])
        leg = min(int(status["leg"]), len(self._route.legs) - 1)
        place, *_, keys, bombs, rupees = self._route.legs[leg].tolist()
        short = sum(max(keep - held[item], 0) for keep, item in zip((keys, bombs, rupees), _KEPT_ITEMS, strict=True))
        return (
            _LEG * int(status["leg"])
            + _TASK * (int(self._tasks_before[leg]) + int(status["task"]))
            + _stage_worth(state)
            - _LEG * (status["place"] != place)
            + self._care * (_HEART * hearts + _LOG_HEALTH * math.log(hearts + 0.25))
            + self._care * _BEAMS * (hearts > step["max_health"] - 0.5)
            + _BOMB * held[_BOMBS]
            + _RUPEE * held[_RUPEES]
            - _SHORTFALL * min(short, 3)
        )


def _stage_worth(state: State) -> int:
    """Within a task the enemies come first, then a block or a wall, then the way that they open."""
    objective, tool, ram = int(state.status["objective"]), state.status["tool"], state.history.ram
    assert ram is not None
    side = objective - Objective.EXIT_N
    is_walled = 0 <= side < 4 and state.views.doors[0, side] == BOMBABLE
    in_maze = _STAGE * int(ram[at.MAZE_STEP]) * any(state.status["place"] == room for room, _, _ in MAZES)
    if objective == Objective.USE and tool == Tool.WHISTLE and ram[at.LEVEL]:
        return -_STAGE
    if is_walled or objective in (Objective.USE, Objective.PUSH):
        is_lit = objective != Objective.PUSH and ram[at.STATE + at.FIRST_BOMB_SLOT] and state.status["distance"] <= 1
        return _STAGE + _LIT_FUSE * bool(is_lit)
    return in_maze + (0 if objective == Objective.ENEMIES else 3 * _STAGE)


def _earnings(steps: Transitions) -> NDArray[np.int64]:
    dealt = steps.hit_points.sum(axis=1) * (steps.objective_before == Objective.ENEMIES.value)
    time = np.clip(steps.frames, _SHORTEST_STEP, _LONGEST_STEP)
    return _TILE * (steps.covered - steps.covered_before) + _HIT_POINT * dealt - time
