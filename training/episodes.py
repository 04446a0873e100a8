"""Adds up what happens in each episode, across batches."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.format import ENDING_NAMES
from data.rows import Ending, is_truncated
from replay.transitions import Transitions
from replay.zelda.actions import Kind, Objective
from replay.zelda.ram.state import place_name
from rewards import Scheme, Scores
from training.runs.metrics import EPISODE_SUMS, RETURN, STALLED_FIGHTS, TERM, USES, WEAPONS

PIXELS_PER_TILE = 8
_SUMS = (*EPISODE_SUMS, STALLED_FIGHTS, *(USES + name for name in WEAPONS))

Reals = NDArray[np.float64]


class Finished(NamedTuple):
    number: int
    ending: int
    place: int
    sums: Reals  # _SUMS, and then what each term paid


def step_figures(steps: Transitions, legs: int) -> dict[str, NDArray]:
    """What each step adds to its episode's sums."""
    ended, won = steps.ending != Ending.NONE.value, steps.ending == Ending.WIN.value
    near = np.isfinite(steps.nearest_enemy)
    return {
        "episodes": ended,
        "wins": won,
        "deaths": steps.ending == Ending.DEATH.value,
        "progress": np.where(won, 1, ended * steps.leg / max(legs, 1)),
        "found": ended * steps.found,
        "episode_steps": np.ones(len(steps)),
        "hits": np.einsum("ij->i", steps.hits),
        "kills": np.einsum("ij->i", steps.kills),
        "hearts_lost": steps.damage,
        "hearts_healed": steps.healing,
        "enemy_steps": near,
        "enemy_distance": np.where(near, steps.nearest_enemy / PIXELS_PER_TILE, 0),
        "idle_steps": ~steps.moved & ~steps.hit,
        STALLED_FIGHTS: is_truncated(steps.ending) & (steps.objective == Objective.ENEMIES.value),
        **{USES + name: steps.kind == Kind[name.upper()].value for name in WEAPONS},
    }


class EpisodeLedger:
    """For one shard. It adds step by step, so no sum depends on how the environments are shared out."""

    def __init__(self, scheme: Scheme, legs: int) -> None:
        self._legs, self._width = legs, len(_SUMS) + len(scheme.paid)
        self._open: dict[int, Reals] = {}

    def add(self, steps: Transitions, scores: Scores) -> list[Finished]:
        """Returns the episodes that end in this batch."""
        numbers, episode = np.unique(steps.episode, return_inverse=True)
        payments, figures = scores.payments, step_figures(steps, self._legs)
        cells = episode[payments.row] * self._width + len(_SUMS) + payments.term
        sums = np.bincount(cells, payments.value, len(numbers) * self._width).astype(float).reshape(-1, self._width)
        for column, name in enumerate(_SUMS):
            sums[:, column] = np.bincount(episode, figures[name], len(numbers))
        for number, added in zip(numbers.tolist(), sums, strict=True):
            self._open[number] = self._open.get(number, 0) + added
        last = steps.take(steps.ending.nonzero()[0])
        places = np.where(last.gained("triforce") > 0, last.place_before, last.place)  # a Triforce carries Link out
        ends = zip(last.episode.tolist(), last.ending.tolist(), places.tolist(), strict=True)
        return [Finished(number, ending, place, self._open.pop(number)) for number, ending, place in ends]


def add_up(episodes: Sequence[Finished], scheme: Scheme) -> dict[str, float]:
    """The sums, and the return by category and by term."""
    sums = sum((each.sums for each in sorted(episodes)), np.zeros(len(_SUMS) + len(scheme.paid)))
    by_category = np.bincount(scheme.category_index, sums[len(_SUMS) :], len(scheme.categories))
    names = [
        *_SUMS,
        *(TERM + name for name in scheme.term_names),
        *(RETURN + name for name in scheme.categories),
    ]
    return dict(zip(names, [*sums.tolist(), *by_category.tolist()], strict=True))


def count_endings(episodes: Sequence[Finished]) -> dict[tuple[str, str], int]:
    """By cause and place."""
    return dict(sorted(Counter((str(ENDING_NAMES[each.ending]), place_name(each.place)) for each in episodes).items()))
