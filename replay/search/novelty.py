"""The plainest strategy: keep the best state of every cell, and play on from those that have been tried least."""

from collections.abc import Callable, Mapping
from random import Random
from threading import Lock

from replay.env.states import State
from replay.search.archive import Archive, Cell, Entry
from replay.search.bursts import Attempt, Burst
from replay.search.habits import Habit, improvise
from replay.zelda.events.facts import Step

USUAL_HABITS = {habit: 1.0 for habit in Habit if habit <= Habit.GO_TO} | {
    Habit.WANDER: 3.0,
    Habit.GUIDE: 2.0,
    Habit.FIGHT: 2.0,
    Habit.LEAVE: 2.0,
}
_STAMINA = 0.5  # the chance that a plan goes on for another burst, since some need time
_NEW_EPISODES = 0.02  # of the attempts, since a scenario may have many starts


class Novelty:
    """`cell` and `score` are given the facts of the step that led to a state, and `cell` the state too."""

    def __init__(
        self,
        cell: Callable[[Step, State], Cell],
        score: Callable[[Step], float],
        capacity: int,
        habits: Mapping[Habit, float] = USUAL_HABITS,
    ) -> None:
        self.archive = Archive(capacity)
        self._cell, self._score, self._habits = cell, score, habits
        self._unfinished: list[Attempt] = []
        self._lock = Lock()

    def offer(self, step: Step, state: State) -> None:
        with self._lock:
            self.archive.offer(self._cell(step, state), Entry(state, self._score(step)))

    def choose(self, count: int, random: Random) -> list[Attempt]:
        with self._lock:
            going_on, self._unfinished = self._unfinished[:count], self._unfinished[count:]
            habits = random.choices(list(self._habits), list(self._habits.values()), k=count - len(going_on))
            return going_on + [self.attempt(habit, random) for habit in habits]

    def review(self, burst: Burst, random: Random) -> None:
        records = burst.steps.records
        for attempt, rows, stops in burst.excursions:
            for steps, state in stops:
                self.offer(records[rows[steps - 1]], state)
            if stops and stops[-1].steps == len(rows) and random.random() < _STAMINA:
                with self._lock:
                    self._unfinished.append(Attempt(Entry(stops[-1].state, 0), attempt.plan))

    def attempt(self, habit: Habit, random: Random) -> Attempt:
        start = self.draw(random) if self.archive and random.random() >= _NEW_EPISODES else None
        return Attempt(start, improvise(habit, random))

    def draw(self, random: Random) -> Entry:
        return self.archive.draw(random)
