"""One pass over traces that rescores them and gathers whatever else a report or an audit needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from data.reader import Trace
from replay.transitions import Transitions, scan
from rewards.analysis.rescoring import Rescoring, Totals, by_game
from rewards.scoring.scheme import Scheme
from rewards.scoring.scores import Indices, Reals, Scores


class Batch:
    """Consecutive steps of one trace, scored by one scheme."""

    def __init__(self, trace: Trace, steps: Transitions, scores: Scores, last: dict[str, Any]) -> None:
        self.trace, self.steps, self.scores, self._last = trace, steps, scores, last
        self._earlier = dict(last)
        self.term_bounds = np.searchsorted(scores.payments.term, np.arange(len(scores.scheme.paid) + 1))

    def paid(self, *names: str, raw: bool = True) -> Reals:
        """The sum of some terms on each step: before stripping, or else after it."""
        payments, total = self.scores.payments, np.zeros(len(self.steps))
        for index, name in enumerate(self.scores.scheme.term_names):
            if name in names:
                entries = slice(*self.term_bounds[index : index + 2])
                total[payments.row[entries]] += (payments.raw if raw else payments.value)[entries]
        return total

    def previous(self, name: str, values: NDArray[Any], rows: Indices) -> NDArray[Any]:
        """The values one step before `rows`, even across batches, if each batch calls this under the same name."""
        earlier = values[rows - 1]
        earlier[rows == 0] = self._earlier.get(name, 0)
        self._last[name] = values[-1].copy()
        return earlier


class Collector(Protocol):
    def add(self, batch: Batch) -> None: ...

    def merge(self, later: Self) -> None: ...


class Survey(NamedTuple):
    """The results for one game."""

    rescoring: Rescoring
    collected: list[list[Any]]  # for each scheme, each collector


class _Span:
    def __init__(self, trace: Trace, schemes: Sequence[Scheme], kinds: Sequence[Callable[[], Collector]]) -> None:
        self.totals = Totals(schemes, trace)
        self.collected = [[kind() for kind in kinds] for _ in schemes]
        self._last: list[dict[str, Any]] = [{} for _ in schemes]

    def add(self, steps: Transitions) -> None:
        for scores, collectors, last in zip(self.totals.scored(steps), self.collected, self._last, strict=True):
            batch = Batch(self.totals.trace, steps, scores, last)
            for collector in collectors:
                collector.add(batch)

    def merge(self, later: "_Span") -> None:
        self.totals.merge(later.totals)
        for ours, theirs in zip(self.collected, later.collected, strict=True):
            for collector, more in zip(ours, theirs, strict=True):
                collector.merge(more)


def survey(
    traces: Iterable[Trace], schemes: Sequence[Scheme], kinds: Sequence[Callable[[], Collector]], **options: Any
) -> Iterator[Survey]:
    """Fill a collector of each kind for each scheme. `options` are `scan`'s."""
    for members in by_game(traces):
        whole = _Span(members[0], schemes, kinds)
        for span in scan(members, lambda trace: _Span(trace, schemes, kinds), **options):
            whole.merge(span)
        yield Survey(whole.totals.finish(), whole.collected)
