"""What a term that depends on an episode's past still pays when the same step is taken again and again.

A situation does not hold that past, so only laps that one episode really walked tell a first-visit bonus from a loop.
"""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rewards.analysis.audit.problem import TOLERANCE, Example, example_at
from rewards.analysis.probing import facts_read
from rewards.analysis.survey import Batch
from rewards.scoring.scheme import Scheme
from rewards.scoring.scores import Reals

# These can differ from lap to lap in one situation. So can `visited`, but no loop is sought through a first visit.
_FACTS_OF_THE_PAST = {"step", "tile_visits", "collected", "covered", "covered_before"}


@lru_cache(16)
def terms_with_a_past(scheme: Scheme) -> NDArray[np.bool_]:
    """Which paid terms are marked `once`, call `seen`, or read a fact that changes from lap to lap."""
    flags = [
        each.term.paid_once or each.bound.remembers or facts_read(each) & _FACTS_OF_THE_PAST for each in scheme.paid
    ]
    return np.array([*map(bool, flags)], np.bool_) & ~scheme.is_potential


class Streak(NamedTuple):
    """One episode's laps over an edge, from the first on which the term paid."""

    laps: int
    least: float  # that it paid on any of them
    example: Example  # the last


class Laps:
    """For one term."""

    def __init__(self) -> None:
        self._running: dict[int, tuple[int, float]] = {}  # laps and least pay, by edge, in the episode under way
        self._longest: dict[int, Streak] = {}  # by edge
        # Two laps show nothing of a term that has been seen to stop paying on the fifth.
        self._laps_needed = 2

    def add(self, batch: Batch, keys: NDArray[np.int64], paid: Reals) -> None:
        """`keys` are the steps' edges."""
        if not self._running and not paid.any():
            return
        starts = batch.steps.step == 1
        watched = np.concatenate([keys[paid > 0], np.fromiter(self._running, np.int64)])
        rows = np.flatnonzero(starts | np.isin(keys, watched))
        running = self._running
        for row, is_start, key, value in zip(
            *(each.tolist() for each in (rows, starts[rows], keys[rows], paid[rows])), strict=True
        ):
            if is_start:
                running.clear()
            if key in running:
                laps, least = running[key]
                running[key] = laps + 1, min(least, value)
                if value < least - TOLERANCE:
                    self._laps_needed = max(self._laps_needed, laps + 1)
                if self._is_longest(key, laps + 1):
                    self._longest[key] = Streak(*running[key], example_at(batch, row))
            elif value > 0:
                running[key] = 1, value

    def merge(self, later: Self) -> None:
        self._laps_needed = max(self._laps_needed, later._laps_needed)
        for key, streak in later._longest.items():
            if self._is_longest(key, streak.laps):
                self._longest[key] = streak

    def lasting(self) -> dict[int, Streak]:
        """By edge, the streaks that paid on every lap, for as long as the term was ever seen to fade."""
        return {key: each for key, each in self._longest.items() if each.laps >= self._laps_needed and each.least > 0}

    def _is_longest(self, key: int, laps: int) -> bool:
        return laps >= self._laps_needed and (key not in self._longest or laps > self._longest[key].laps)
