"""Adds up what happens in each episode, across rollouts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from data.rows import Ending
from replay.transitions import Transitions
from rewards import Scores
from training.runs.metrics import EPISODE_SUMS, RETURN

PIXELS_PER_TILE = 8


def step_figures(steps: Transitions, scores: Scores, legs: int) -> NDArray[np.float64]:
    """(steps, figures): what each step adds to its episode's EPISODE_SUMS, and then to its return by category."""
    ended, won, near = (
        steps.ending != Ending.NONE.value,
        steps.ending == Ending.WIN.value,
        np.isfinite(steps.nearest_enemy),
    )
    figures = {
        "episodes": ended,
        "wins": won,
        "deaths": steps.ending == Ending.DEATH.value,
        "progress": np.where(won, 1, ended * steps.leg / legs),
        "found": ended * steps.found,
        "episode_steps": np.ones(len(steps)),
        "hits": np.einsum("ij->i", steps.hits),
        "kills": np.einsum("ij->i", steps.kills),
        "hearts_lost": steps.damage,
        "hearts_healed": steps.healing,
        "enemy_steps": near,
        "enemy_distance": np.where(near, steps.nearest_enemy / PIXELS_PER_TILE, 0),
        "idle_steps": ~steps.moved & ~steps.hit,
    }
    return np.column_stack([*(figures[name] for name in EPISODE_SUMS), *scores.categories.values()])


class EpisodeLedger:
    def __init__(self, consoles: int, categories: Sequence[str]) -> None:
        self._names = [*EPISODE_SUMS, *(RETURN + category for category in categories)]
        self._open = np.zeros((consoles, len(self._names)))

    def add(
        self, figures: NDArray[np.float64], ended: NDArray[np.bool_], counts: NDArray[np.bool_]
    ) -> dict[str, float]:
        """Take a rollout, and return the sums over the episodes that ended in it on a step that counts."""
        closed = np.zeros(len(self._names))
        for added, over, counted in zip(figures, ended, counts, strict=True):
            self._open += added
            closed += self._open[over & counted].sum(axis=0)
            self._open[over] = 0
        return dict(zip(self._names, closed.tolist(), strict=True))
