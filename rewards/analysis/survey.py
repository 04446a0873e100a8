"""One pass over traces that rescores them and gathers whatever else a report or an audit needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from data.reader import Trace
from replay.transitions import Transitions, scan
from rewards.analysis.pools import Pool, by_game
from rewards.analysis.rescoring import Rescoring, Totals
from rewards.scoring.scheme import Scheme, SharedWork
from rewards.scoring.scores import Indices, Reals, Scores


def clamped(rewards: Reals, scheme: Scheme) -> Reals:
    clamp = scheme.settings.clamp
    return rewards.clip(*clamp) if isinstance(clamp, tuple) else rewards


class Batch:
    """Consecutive steps of one trace, scored by one scheme."""

    def __init__(
        self, trace: Trace, scenario: str, steps: Transitions, scores: Scores, last: dict[str, Any], shared: SharedWork
    ) -> None:
        self._shared = shared
        self.scenario = scenario  # as `Pool` labels it
        self.trace, self.steps, self.scores, self._last = trace, steps, scores, last
        self._earlier = dict(last)
        self.term_bounds = scores.payments.term.searchsorted(np.arange(len(scores.scheme.paid) + 1))

    def paid(self, *names: str, raw: bool = True) -> Reals:
        """The sum of some terms on each step: before stripping, or else after it."""
        payments, total, term_names = self.scores.payments, np.zeros(len(self.steps)), self.scores.scheme.term_names
        for index in (term_names.index(name) for name in names if name in term_names):
            entries = slice(self.term_bounds[index], self.term_bounds[index + 1])
            total[payments.row[entries]] += (payments.raw if raw else payments.value)[entries]
        return total

    def paid_on(self, rows: Indices, name: str) -> tuple[Reals, Reals]:
        """One term on a few steps, before stripping and after it."""
        payments, names = self.scores.payments, self.scores.scheme.term_names
        start, stop = self.term_bounds[names.index(name) :][:2] if name in names else (0, 0)
        if start == stop:
            return np.zeros(len(rows)), np.zeros(len(rows))
        entries = np.minimum(start + payments.row[start:stop].searchsorted(rows), stop - 1)
        fired = payments.row[entries] == rows
        return payments.raw[entries] * fired, payments.value[entries] * fired

    def for_all_schemes[Value](self, function: Callable[[Batch], Value]) -> Value:
        """What a function gives that looks only at the steps. It is run for the first scheme alone."""
        if function not in self._shared:
            self._shared[function] = function(self)
        return cast(Value, self._shared[function])

    def reward_without(self, part: Reals) -> Reals:
        """What each step would pay, without the potentials, had this part of its terms not been paid."""
        return clamped(self.scores.unclamped - part, self.scores.scheme)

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
    def __init__(
        self, pool: Pool, schemes: Sequence[Scheme], kinds: Sequence[Callable[[], Collector]], trace: Trace
    ) -> None:
        self._scenario = pool.scenario_of[trace]
        self.totals = Totals(schemes, trace)
        self.collected = [[kind() for kind in kinds] for _ in schemes]
        self._last: list[dict[str, Any]] = [{} for _ in schemes]

    def add(self, steps: Transitions) -> None:
        shared: SharedWork = {}
        for scores, collectors, last in zip(self.totals.scored(steps), self.collected, self._last, strict=True):
            batch = Batch(self.totals.trace, self._scenario, steps, scores, last, shared)
            for collector in collectors:
                collector.add(batch)

    def merge(self, later: _Span) -> None:
        self.totals.merge(later.totals)
        for ours, theirs in zip(self.collected, later.collected, strict=True):
            for collector, more in zip(ours, theirs, strict=True):
                collector.merge(more)


def survey(
    traces: Iterable[Trace], schemes: Sequence[Scheme], kinds: Sequence[Callable[[], Collector]], **options: Any
) -> Iterator[Survey]:
    """Fill a collector of each kind for each scheme. `options` are `scan`'s."""
    for pool in by_game(traces):
        begin = partial(_Span, pool, schemes, kinds)
        whole = begin(pool.traces[0])
        for span in scan(pool.traces, begin, **options):
            whole.merge(span)
        yield Survey(whole.totals.finish(pool), whole.collected)
