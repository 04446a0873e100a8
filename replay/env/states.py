"""An episode, saved: as a state to go on from, and as the trail that leads there."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.transitions.history import History


class Branch(NamedTuple):
    """After so many steps, the episode was given the randomness of this seed and number."""

    step: int
    seed: int
    episode: int


class Trail(NamedTuple):
    """All that decides an episode of a scenario. It holds nothing of the ROM, so it may be stored and shared."""

    seed: int
    origin: int  # the episode whose start it has
    actions: bytes = b""
    branches: tuple[Branch, ...] = ()


class State(NamedTuple):
    """Restored, it plays and pays exactly as the unbroken episode would. It holds bytes of the ROM: never store it."""

    console: NDArray[np.uint8]
    views: tuple[NDArray[Any], ...]  # the task's progress: a row of each of `Views`
    history: History
    trail: Trail

    @property
    def status(self) -> Any:
        return self.views[0][0]
