"""Starts some episodes from states that the agent has reached itself, most often where it fails."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Snapshot = NDArray[np.uint8]

SNAPSHOTS_PER_LEG = 32
MEMORY = 0.98  # how much of a leg's failure rate outlasts one more attempt
LEAST_WEIGHT = 0.02  # mastered legs still get some practice


class Milestone(NamedTuple):
    """The end of one attempt at a leg of the route."""

    time: int
    episode: int
    leg: int
    failed: bool
    next_leg: int = 0
    snapshot: Snapshot | None = None  # on entering the next leg


class Curriculum:
    """It changes only between rollouts, so that a run does not depend on which thread came first."""

    def __init__(self, share: float, seed: int) -> None:
        self.share, self._seed = share, seed
        self._snapshots: dict[int, deque[Snapshot]] = defaultdict(lambda: deque(maxlen=SNAPSHOTS_PER_LEG))
        self._failure_rate: dict[int, float] = defaultdict(lambda: 0.5)

    def learn(self, milestones: Iterable[Milestone]) -> None:
        for milestone in sorted(milestones, key=lambda each: (each.time, each.episode)):
            self._failure_rate[milestone.leg] += (1 - MEMORY) * (milestone.failed - self._failure_rate[milestone.leg])
            if milestone.snapshot is not None:
                self._snapshots[milestone.next_leg].append(milestone.snapshot)

    def start_of(self, episode: int) -> Snapshot | None:
        """Where the episode begins: None for the scenario's own start."""
        if not self._snapshots:
            return None
        for_share, for_leg, for_snapshot = np.random.default_rng([self._seed, episode]).random(3)
        if for_share >= self.share:
            return None
        legs = list(self._snapshots)
        weights = np.cumsum([LEAST_WEIGHT + self._failure_rate.get(leg, 0.5) for leg in legs])
        snapshots = self._snapshots[legs[np.searchsorted(weights, for_leg * weights[-1])]]
        return snapshots[int(for_snapshot * len(snapshots))]
