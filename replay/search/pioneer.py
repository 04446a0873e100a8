"""Search with no route: spread out from the states with the most marks on the world, until one leaves another."""

import zlib
from collections import Counter
from random import Random
from threading import Lock
from typing import Final

import numpy as np

from replay.env.states import State
from replay.search.archive import Archive, Cell, Entry
from replay.search.bursts import Attempt, Burst
from replay.search.habits import Habit, Plan
from replay.search.probing import Prober
from replay.transitions import Transitions
from replay.zelda.events.facts import Step
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import CAVE_BIT, ITEMS, LEVEL_SHIFT
from replay.zelda.tasks.referee import Views
from replay.zelda.world.rooms import STAIRS
from replay.zelda.world.wavefront import distances_from, hit_points_left

PIONEER_STEPS: Final = 24
_CAPACITY: Final = 8192  # states
_PULL: Final = 6.0  # how many times a region's priority rises with each mark
_MARKS_KEPT: Final = 4  # states with more than this many fewer than the best are dropped
_MOST_PULLS: Final = 380  # past this, a float overflows
_UNFINISHED, _FINISHED, _FIGHTING = 6.0, 0.5, 0.5  # factors of the priority of a dungeon's region
_OUTDOORS, _GRACE = 9.0, 200  # the overworld has three times the draws of a dungeon, after the first few
_TURNS_KEPT: Final = 3
_SWORD, _BOMBS, _RUPEES, _KEYS = map(ITEMS.index, ("sword", "bombs", "rupees", "keys"))

Turns = tuple[int, ...]  # the last ways by which Link left a room, only to find himself in it again


class Pioneer:
    """A `Strategy`. Each new mark makes every place new again, though less so the more often it has been."""

    def __init__(self) -> None:
        self._archive = Archive(_CAPACITY)
        self._marks = 0
        self._draws: dict[int, int] = {}  # by level that has been reached with that many
        self._reached: dict[tuple, int] = {}  # by scene: the marks that it was last reached with
        self._times_new: Counter[tuple] = Counter()
        self._unfinished: list[Attempt] = []
        self._lock = Lock()

    def go_on_from(self, step: Step, state: State, turns: Turns = ()) -> None:
        ram, views, marks = state.history.ram, Views(*state.views), int(state.status["marks"])
        if ram is None or marks < self._marks - _MARKS_KEPT:
            return
        place, held = int(step["place"]), step["inventory"].tolist()
        level = place >> LEVEL_SHIFT
        reached = distances_from(views.walk[0], int(state.status["point"])) >= 0
        look = zlib.crc32(views.tiles[0].data) if level else np.count_nonzero(views.walk[0] & STAIRS)
        fight = hit_points_left(ram) if level and not place & CAVE_BIT else 0
        scene = place, int(reached.argmax()), look, turns
        priority = _PULL ** min(marks, _MOST_PULLS)
        if level:
            priority *= _FINISHED if int(ram[at.TRIFORCE]) >> level - 1 & 1 else _UNFINISHED
        score = 200 * step["health"] + 60 * held[_BOMBS] + 4 * held[_RUPEES] + 100 * held[_KEYS] - 0.3 * step["step"]
        with self._lock:
            if self._reached.get(scene, -1) < marks:
                self._reached[scene] = marks
                self._times_new[scene] += 1
            priority *= self._times_new[scene] ** -0.5 * (_FIGHTING if fight else 1)
            region = marks, scene, fight, held[_BOMBS] > 0, min(held[_RUPEES] // 60, 2)
            spot = int(step["x"]) >> 5, int(step["y"]) >> 5
            self._archive.offer(Cell(region, spot, priority), Entry(state, float(score), turns))
            if marks > self._marks:
                self._marks, self._draws = marks, {}
                self._archive.forget(lambda region: region[0] < marks - _MARKS_KEPT)
            if marks == self._marks:
                self._draws.setdefault(level, 0)

    def choose(self, count: int, random: Random) -> list[Attempt]:
        with self._lock:
            going_on, self._unfinished = self._unfinished[: count // 2], self._unfinished[count // 2 :][-count:]
            if not self._archive:
                return [Attempt(None, Plan(Habit.WANDER, 0.5))] * count
            by_level = (count - len(going_on)) // 2
            starts = self._archive.draw_many(count - len(going_on) - by_level, random) + self._draw_fairly(
                by_level, random
            )
        return going_on + [Attempt(start, Prober(start.state).plan(random)) for start in starts]

    def _draw_fairly(self, count: int, random: Random) -> list[Entry]:
        """From a level that has had little of the time since the last mark, so that no dead end can take it all."""
        levels = list(self._draws)
        (level,) = random.choices(
            levels, [(1 if each else _OUTDOORS) / (_GRACE + self._draws[each]) ** 2 for each in levels]
        )
        self._draws[level] += count
        return self._archive.draw_many(
            count, random, lambda region: (region[0], region[1][0] >> LEVEL_SHIFT) == (self._marks, level)
        )

    def review(self, burst: Burst, random: Random) -> None:
        steps, records = burst.steps, burst.steps.records
        carried, moved_on = _was_carried(steps), ~steps.same_room
        for attempt, rows, stops in burst.excursions:
            before: Turns = attempt.start.notes if attempt.start else ()
            for count, state in stops:
                if carried[rows[:count]].any():
                    break
                turns, left = before, rows[:count][moved_on[rows[:count]]]
                for row in left.tolist():
                    turns = (*turns, int(steps.direction[row]))[-_TURNS_KEPT:] if steps.came_round[row] else ()
                self.go_on_from(records[rows[count - 1]], state, turns)
                on_its_way = attempt.plan.habit == Habit.PRY and steps.is_move[rows[-1]] and steps.moved[rows[-1]]
                if count == PIONEER_STEPS and on_its_way and not len(left) and not attempt.purpose:
                    with self._lock:
                        self._unfinished.append(Attempt(Entry(state, 0, turns), attempt.plan, "going on"))


def _was_carried(steps: Transitions) -> np.ndarray:
    """By a wallmaster or a whirlwind, which no route can hold."""
    outdoors = (steps.place | steps.place_before) < CAVE_BIT
    return steps.captured | (outdoors & ~np.isin(np.abs(steps.place - steps.place_before), (0, 1, 16)))
