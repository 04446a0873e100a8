"""An episode, saved: as a state to go on from, and as the trail that leads there."""

from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.transitions.history import History
from replay.zelda.tasks.referee import STATUS, Views, new_views

_LIKE: Final[tuple[NDArray[Any], ...]] = new_views(0, 0)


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
    rows: tuple[bytearray, ...]  # the task's progress: one of each of `Views`
    history: History
    trail: Trail

    @property
    def status(self) -> Any:
        return np.frombuffer(self.rows[0], STATUS)[0]

    @property
    def views(self) -> Views:
        """As of a lone console."""
        status, *others = (np.frombuffer(row, like.dtype) for row, like in zip(self.rows, _LIKE, strict=True))
        shaped = (row.reshape(1, -1, *like.shape[2:]) for row, like in zip(others, _LIKE[1:], strict=True))
        return Views(status, *shaped)
