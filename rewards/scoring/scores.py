"""A batch's rewards under one scheme."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.errors import nearest

if TYPE_CHECKING:
    from rewards.scoring.scheme import Scheme

Reals = NDArray[np.float64]
Indices = NDArray[np.intp]


class Payments(NamedTuple):
    """An entry for each time that a term fired, sorted by term and then by step. Most steps have one or two."""

    row: Indices  # in the batch
    term: Indices  # in `Scheme.paid`
    raw: Reals  # after the guards
    value: Reals  # after stripping


class ByTerm(dict[str, Reals]):
    """The terms that a scheme pays. One that it has turned off is not listed, but reads as zeros."""

    def __init__(self, scheme: Scheme, matrix: Reals) -> None:
        super().__init__(zip(scheme.term_names, matrix, strict=True))
        self._known, self._length = scheme.catalogue, matrix.shape[1]

    def __missing__(self, name: str) -> Reals:
        if name not in self._known:
            raise KeyError(f"There is no term {name!r}. {nearest(name, self._known)}")
        return np.zeros(self._length)


class Scores:
    """Each array has an entry per step. Sums run in term order, so no bit of them depends on the batch's size."""

    def __init__(self, scheme: Scheme, payments: Payments, potential: Reals) -> None:
        self.scheme = scheme
        self.payments = payments
        self.potential = potential  # Φ before the step
        # The sum of the ordinary terms, and that of the potentials.
        sums = self._sum_by(scheme.is_potential[payments.term], 2, payments.value)
        self.unclamped, self.shaping = sums[0], sums[1]
        clamp = scheme.settings.clamp
        self.clamped = self.unclamped
        if isinstance(clamp, tuple):
            self.clamped = np.minimum(np.maximum(self.unclamped, clamp[0]), clamp[1])
        self.total = self.clamped + self.shaping  # what the learner gets
        self._raw: ByTerm | None = None
        self._terms: ByTerm | None = None

    @property
    def matrix(self) -> Reals:
        """(terms, steps): `terms` as one array."""
        return self._sum_by(self.payments.term, len(self.scheme.paid), self.payments.value)

    @property
    def raw(self) -> ByTerm:
        """Each term after the guards, before stripping and the clamp."""
        if self._raw is None:
            self._raw = ByTerm(self.scheme, self._sum_by(self.payments.term, len(self.scheme.paid), self.payments.raw))
        return self._raw

    @property
    def terms(self) -> ByTerm:
        """Each term after stripping."""
        if self._terms is None:
            self._terms = ByTerm(self.scheme, self.matrix)
        return self._terms

    @property
    def categories(self) -> dict[str, Reals]:
        """The sum of `terms` in each category."""
        names = self.scheme.categories
        sums = self._sum_by(self.scheme.category_index[self.payments.term], len(names), self.payments.value)
        return dict(zip(names, sums, strict=True))

    @property
    def heads(self) -> Reals:
        """(steps, heads), summing to `total`: the clamp shrinks every head of a step by the same factor."""
        scheme, (rows, terms, _, values) = self.scheme, self.payments
        if len(scheme.heads) == 1:
            return self.total[:, None]
        factor = np.divide(self.clamped, self.unclamped, out=np.ones(len(self.total)), where=self.unclamped != 0)
        values = np.where(scheme.is_potential[terms], values, values * factor[rows])
        return self._sum_by(scheme.head_index[terms], len(scheme.heads), values).T

    def _sum_by(self, group: NDArray[np.intp | np.bool_], groups: int, values: Reals) -> Reals:
        steps = len(self.potential)
        sums = np.bincount(group if steps == 1 else group * steps + self.payments.row, values, groups * steps)
        return sums.astype(np.float64, copy=False).reshape(groups, steps)
