"""Terms that never fire, terms that drown the rest, and shaping that fails to telescope."""

from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np

from rewards.analysis.audit.problem import Example, Gap, Problem, example_at
from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.shaping import telescoping_errors
from rewards.analysis.survey import Batch

_DROWNING_SHARE = 0.5
_FEWEST_TO_DROWN = 3


class Balance:
    KINDS: ClassVar[tuple[str, ...]] = ("never-fires", "drowns-the-rest")

    def __init__(self) -> None:
        self._sizes = np.zeros(1)  # by term, the sum of its absolute values
        self._largest: dict[int, tuple[float, Example]] = {}

    def add(self, batch: Batch) -> None:
        payments, bounds = batch.scores.payments, batch.term_bounds
        sizes = np.abs(payments.value)
        self._sizes = self._sizes + np.bincount(payments.term, sizes, len(bounds) - 1)
        for term in np.flatnonzero(np.diff(bounds)).tolist():
            entry = bounds[term] + sizes[bounds[term] : bounds[term + 1]].argmax()
            if sizes[entry] > self._largest.get(term, (0,))[0]:
                self._largest[term] = sizes[entry], example_at(batch, payments.row[entry])

    def merge(self, later: Self) -> None:
        self._sizes = self._sizes + later._sizes
        for term, largest in later._largest.items():
            self._largest[term] = max(self._largest.get(term, largest), largest, key=lambda each: each[0])

    def verdicts(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem | Gap]:
        scheme = totals.scheme
        sizes = self._sizes * ~scheme.is_potential
        if np.count_nonzero(sizes) < _FEWEST_TO_DROWN:
            if np.count_nonzero(~scheme.is_potential) >= _FEWEST_TO_DROWN:
                yield Gap("drowns-the-rest", "play on which three terms fire")
        elif (share := sizes.max() / sizes.sum()) > _DROWNING_SHARE:
            term = int(sizes.argmax())
            message = f"{scheme.term_names[term]} is {share:.1%} of all reward by size, more than the rest together."
            yield Problem("drowns-the-rest", [scheme.term_names[term]], message, [self._largest[term][1]])
        if silent := [name for name, fired in zip(scheme.term_names, totals.terms["fired"], strict=True) if not fired]:
            message = (
                f"These never fired in {rescoring.steps:,} steps. They are dead weight, or this play cannot test them."
            )
            yield Problem("never-fires", silent, message, [])


class Telescoping:
    KINDS: ClassVar[tuple[str, ...]] = ("unsound-shaping",)

    def __init__(self) -> None:
        self._count = 0
        self._worst: tuple[float, list[Example]] = (0.0, [])
        self._terms: set[str] = set()

    def add(self, batch: Batch) -> None:
        scheme = batch.scores.scheme
        if not scheme.is_potential.any():
            return
        errors = np.abs(telescoping_errors(batch))
        rows = np.flatnonzero(errors)
        for term, _, _, bound, _ in scheme.paid:
            if term.is_potential:
                before, after = bound.function(batch.steps)
                if not np.allclose(before[rows], batch.previous(f"Φ of {term.name}", after, rows), rtol=1e-9):
                    self._terms.add(term.name)
        self._count += len(rows)
        if errors.max() > self._worst[0]:
            self._worst = errors.max(), [example_at(batch, int(errors.argmax()), length=2)]

    def merge(self, later: Self) -> None:
        self._count += later._count
        self._terms |= later._terms
        self._worst = max(self._worst, later._worst, key=lambda each: each[0])

    def verdicts(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem | Gap]:
        if totals.scheme.is_potential.any() and rescoring.steps == len(rescoring.episodes):
            yield Gap("unsound-shaping", "an episode of two steps")
        if self._count:
            message = (
                f"On {self._count:,} steps Φ(s) is not the Φ(s′) of the step before, by up to "
                f"{self._worst[0] / totals.scheme.gamma:.3g}. So the shaping does not telescope, "
                "and can change the best policy."
            )
            yield Problem("unsound-shaping", sorted(self._terms), message, self._worst[1])
