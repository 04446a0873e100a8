"""Why one step scored what it did."""

from typing import NamedTuple

import numpy as np

from rewards.scoring.scores import Scores


class Receipt(NamedTuple):
    """`terms` and `clamp` add up to `reward`."""

    reward: float
    terms: dict[str, float]  # each that fired, after stripping
    stripped: dict[str, float]  # what damage took from any of them
    clamp: float  # what the clamp added


class Receipts:
    """A receipt for each step of a batch, made when it is asked for."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self._order = np.argsort(scores.payments.row, kind="stable")
        self._bounds = np.searchsorted(scores.payments.row[self._order], np.arange(len(scores.total) + 1))

    def __getitem__(self, row: int) -> Receipt:
        scores = self.scores
        entries = self._order[self._bounds[row] : self._bounds[row + 1]]
        _, terms, raws, values = (column[entries].tolist() for column in scores.payments)
        names = [scores.scheme.term_names[term] for term in terms]
        return Receipt(
            float(scores.total[row]),
            dict(zip(names, values, strict=True)),
            {name: raw - value for name, raw, value in zip(names, raws, values, strict=True) if raw != value},
            float(scores.clamped[row] - scores.unclamped[row]),
        )
