"""Learns backwards along a win: episodes start near its end, and earlier as the agent wins from there.

The method is that of Salimans and Chen (2018), as Go-Explore uses it (Ecoffet et al., 2021).
"""

from collections.abc import Iterable
from typing import Final

import numpy as np

from replay.env.shard import Start
from replay.env.states import State
from training.ppo.curriculum import Curriculum, Milestone

_SHARE: Final = 0.9  # of the episodes, until the agent wins from the scenario's start
_REACH: Final = 6  # states on each side of the frontier, among which episodes start
_MEMORY: Final = 0.8  # how much of a state's win rate outlasts one more attempt
_LEARNT, _MASTERED = 0.3, 0.6  # win rates
_LAG, _GRACE = 2, 24  # an episode may take so many times as long as the win to its next progress, and so many steps


class BackwardCurriculum(Curriculum):
    """Its frontier is the earliest state that the agent wins from. Once that is the first, its own states take over."""

    def __init__(self, share: float, seed: int, states: list[State], start_step: float | None) -> None:
        super().__init__(share, seed)
        self._along = states
        self._steps = np.array([state.status["step"] for state in states])
        self._progress = np.array([state.status["leg"] + state.status["found"] for state in states])
        self._frontier = int(np.searchsorted(self._steps[:-1], np.inf if start_step is None else start_step))
        self._win_rates = np.zeros(len(states))
        self._win_rates[self._frontier :] = _LEARNT
        self._begun_at: dict[int, int] = {}  # by episode
        self._is_over = False

    @property
    def start_step(self) -> int:
        return int(self._steps[self._frontier])

    def learn(self, milestones: Iterable[Milestone]) -> None:
        milestones = sorted(milestones, key=lambda each: (each.time, each.episode))
        super().learn(milestones)
        for ending in (each for each in milestones if (each.won or each.failed) and each.episode in self._begun_at):
            index = self._begun_at.pop(ending.episode)
            self._win_rates[index] += (1 - _MEMORY) * (ending.won - self._win_rates[index])
        if not self._is_over:
            self._frontier = min(np.flatnonzero(self._win_rates >= _LEARNT).tolist(), default=len(self._along) - 1)
            self._is_over = self._win_rates[0] >= _MASTERED

    def start_of(self, episode: int) -> Start | None:
        if self._is_over:
            return super().start_of(episode)
        for_share, for_state = np.random.default_rng([self._seed, episode]).random(2)
        if for_share >= _SHARE:
            return None
        window = range(len(self._along))[max(self._frontier - _REACH, 0) : self._frontier + _REACH + 1]
        index = self._begun_at[episode] = window[int(for_state * len(window))]
        # An episode that lags far behind the win is cut off, or most steps would go to wandering.
        next_progress = np.searchsorted(self._progress[:-1], self._progress[index], "right")
        return Start(self._along[index], int(_LAG * (self._steps[next_progress] - self._steps[index])) + _GRACE)
