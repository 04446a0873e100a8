"""Starts some episodes from states that the agent has reached itself, most often where it fails."""

import copy
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.env.shard import Shard, Start, Starts
from replay.env.states import State
from replay.zelda.ram.state import PLACES

STATES_PER_STAGE = 32
MOST_STATES = 8192  # of about 45 KB each; past this, each stage keeps fewer


class Milestone(NamedTuple):
    """The end of one attempt at a stage."""

    time: int
    episode: int
    stage: int
    failed: bool
    won: bool = False
    next_stage: int = 0
    state: State | None = None  # on entering the next stage
    harm: float = 0.0  # the share of his health that it cost Link


def advances(shard: Shard) -> NDArray[np.int16]:
    """How often each environment's episode has got on: by a leg of the route, or with none, by a find."""
    return shard.status["leg" if len(shard.route.legs) else "found"]


def stage_of(shard: Shard, env: int) -> int:
    """A leg of the route or, with none, the place of the last find and how much Link had taken and opened by then."""
    status = shard.status[env]
    return int(status["leg"]) if len(shard.route.legs) else int(status["marks"]) * PLACES + int(status["place"])


class Curriculum:
    memory = 0.98  # how much of a stage's failure rate outlasts one more attempt
    least_weight = 0.02  # mastered stages still get some practice

    def __init__(self, share: float, seed: int) -> None:
        self.share, self._seed = share, seed
        self._states: dict[int, deque[State]] = defaultdict(deque)
        self._failure_rate: dict[int, float] = defaultdict(lambda: 0.5)
        self._stages: list[int] = []
        self._weights = np.zeros(0)

    def learn(self, milestones: Iterable[Milestone]) -> None:
        for milestone in sorted(milestones, key=lambda each: (each.time, each.episode)):
            rate = self._failure_rate[milestone.stage]
            self._failure_rate[milestone.stage] += (1 - self.memory) * (self._failure(milestone) - rate)
            if milestone.state is not None:
                self._states[milestone.next_stage].append(milestone.state)
        self._stages = list(self._states)
        for states in self._states.values():
            while len(states) > min(max(MOST_STATES // len(self._stages), 1), STATES_PER_STAGE):
                states.popleft()
        self._weights = np.cumsum([self.least_weight + self._failure_rate[stage] for stage in self._stages])

    def as_it_stands(self) -> Starts:
        """`start_of`, untouched by what is learnt later, so that a run does not depend on which thread came first."""
        twin = copy.copy(self)
        twin._states = {stage: states.copy() for stage, states in self._states.items()}
        return twin.start_of

    @property
    def need(self) -> float:
        """How much there is to practise."""
        return float(self._weights[-1]) if self._stages else 1.0

    def _failure(self, milestone: Milestone) -> float:
        return milestone.failed

    def _is_whole(self, episode: int, luck: float) -> bool:
        return luck >= self.share

    def _pick(self, states: Sequence[State], luck: float) -> State:
        return states[int(luck * len(states))]

    def start_of(self, episode: int) -> Start | None:
        """Where the episode begins: None for the scenario's own start."""
        if not self._stages:
            return None
        for_share, for_stage, for_state = np.random.default_rng([self._seed, episode]).random(3)
        if self._is_whole(episode, for_share):
            return None
        states = self._states[self._stages[np.searchsorted(self._weights, for_stage * self._weights[-1])]]
        return Start(self._pick(states, for_state))
