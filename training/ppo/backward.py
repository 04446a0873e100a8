"""Learns backwards along a win: episodes start near its end, and earlier as the agent wins from there.

The method is that of Salimans and Chen (2018), as Go-Explore uses it (Ecoffet et al., 2021).
"""

from collections.abc import Iterable
from typing import Final

import numpy as np

from replay.env.shard import Start
from replay.env.states import State
from training.ppo.curriculum import Curriculum, Milestone

_SHARE: Final = 0.9  # of the episodes, until the frontier has reached the scenario's start
_WINDOW: Final = 48  # steps after the frontier, among which episodes start
_MOVE: Final = 24  # steps
_LAG: Final = 2  # times as long as the win took to its next find or leg
_WINS_NEEDED, _RATE_NEEDED = 8, 0.2  # from the window, before it moves


class BackwardCurriculum(Curriculum):
    """Once the frontier is at step 0, the agent's own states take over."""

    def __init__(self, share: float, seed: int, states: list[State], frontier: int | None) -> None:
        super().__init__(share, seed)
        self._along = states
        self._steps = np.array([state.status["step"] for state in states])
        self._progress = np.array([state.status["leg"] + state.status["found"] for state in states])
        self.frontier = max(int(self._steps[-1]) - _MOVE, 0) if frontier is None else frontier
        self._begun: set[int] = set()  # the episodes, since the frontier last moved
        self._wins = 0

    def learn(self, milestones: Iterable[Milestone]) -> None:
        milestones = list(milestones)
        super().learn(milestones)
        self._wins += sum(each.won and each.episode in self._begun for each in milestones)
        # Out of those begun, since wins end sooner than losses.
        if self._wins >= max(_LAG: Final = 2  # times as long as the win took to its next find or leg
_WINS_NEEDED, _RATE_NEEDED * len(self._begun)):
            self.frontier, self._begun, self._wins = max(self.frontier - _MOVE, 0), set(), 0

    def start_of(self, episode: int) -> Start | None:
        if not self.frontier:
            return super().start_of(episode)
        for_share, for_state = np.random.default_rng([self._seed, episode]).random(2)
        if for_share >= _SHARE:
            return None
        self._begun.add(episode)
        index = np.searchsorted(self._steps, self.frontier + for_state * min(_WINDOW, self._steps[-1] - self.frontier))
        index = min(index, len(self._along) - 1)
        # An episode that lags far behind the win is cut off, or most steps would go to wandering.
        next_progress = min(np.searchsorted(self._progress, self._progress[index], "right"), len(self._along) - 1)
        return Start(self._along[index], int(_LAG * (self._steps[next_progress] - self._steps[index])) + _MOVE)
