"""Loops that pay: positive cycles in the graph of recorded transitions, even those that no one episode walked."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from replay.transitions.situations import situations
from rewards.analysis.audit.cycles import number_nodes, on_some_cycle, positive_cycles
from rewards.analysis.audit.edges import EDGE, NO_TERM, Edges, EdgeTable
from rewards.analysis.audit.laps import Laps, terms_with_a_past
from rewards.analysis.audit.problem import Example, Gap, Problem, blame
from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Batch, clamped
from rewards.scoring.scheme import Scheme
from rewards.scoring.scores import Reals

_WELL_TRODDEN = 3
_MOST_EXAMPLES = 3


class Loops:
    KINDS: ClassVar[tuple[str, ...]] = ("positive-loop",)

    def __init__(self) -> None:
        self._table = EdgeTable()
        self._traces: dict[str, int] = {}
        self._laps: dict[int, Laps] = defaultdict(Laps)  # by term

    def add(self, batch: Batch) -> None:
        steps, scheme, (rows, terms, _, values) = batch.steps, batch.scores.scheme, batch.scores.payments
        edges = np.empty(len(steps), EDGE)
        source, target = situations(steps, zlib.crc32(batch.scenario.encode())).T
        edges["source"], edges["target"], edges["count"] = source, target, 1
        edges["key"] = (source * 0x9E3779B1 + target) * 8 + steps.kind
        edges["episode"], edges["step"] = steps.episode, steps.step
        edges["trace"] = self._traces.setdefault(batch.trace.name, len(self._traces))

        # The route leads to a room for the first time only once, whatever is paid for that.
        repeatable = ~steps.terminated & ~(steps.on_route & ~steps.visited)
        # What a term with a past pays now, it may not pay again. It is held back until later laps have shown that.
        has_past, held_back = terms_with_a_past(scheme), np.zeros(len(steps))
        for index in np.flatnonzero(has_past).tolist():
            paid = batch.paid(scheme.term_names[index], raw=False).clip(min=0)
            self._laps[index].add(batch, edges["key"], paid * repeatable)
            held_back += paid
        edges["reward"] = batch.reward_without(held_back)

        gains = np.flatnonzero((values > 0) & ~(scheme.is_potential | has_past)[terms])
        gains = gains[np.argsort(values[gains], kind="stable")]
        term = np.full(len(steps), NO_TERM)
        term[rows[gains]] = terms[gains]  # the last, and so the largest, stays
        edges["term"] = term
        self._table.add(edges.compress(repeatable))

    def merge(self, later: Self) -> None:
        numbers = np.array([self._traces.setdefault(name, len(self._traces)) for name in later._traces], np.int32)
        edges = later._table.edges
        edges["trace"] = numbers[edges["trace"]]
        self._table.add(edges)
        self._table.overflowed |= later._table.overflowed
        for term, laps in later._laps.items():
            self._laps[term].merge(laps)

    def verdicts(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem | Gap]:
        edges = self._table.edges
        if self._table.overflowed:
            logging.getLogger("triforce").info(f"Loops were sought among the {len(edges):,} most common transitions.")
        edges = edges.compress(on_some_cycle(*_graph(edges)))
        if not len(edges):
            yield Gap("positive-loop", "play that comes back to a situation")
            return
        edges = edges.take(np.argsort(edges["key"]))  # so that the order of the traces does not choose among loops
        sources, targets, nodes = _graph(edges)
        rewards = np.round(self._with_lasting_pay(edges, totals.scheme), 9)
        # Terms are let in one at a time, the most common first. One that makes a loop is to blame, and stays out.
        weights = np.minimum(rewards, 0)
        suspects, counts = np.unique(edges["term"][rewards > 0], return_counts=True)
        for term in suspects[np.argsort(-counts, kind="stable")].tolist():
            trial = np.where(edges["term"] == term, rewards, weights)
            for fewest in _WELL_TRODDEN, 1:
                seen = np.flatnonzero(edges["count"] >= fewest)
                if cycles := [seen[each] for each in positive_cycles(sources[seen], targets[seen], trial[seen], nodes)]:
                    cycle = max(cycles, key=lambda each: (edges["count"][each].min(), rewards[each].mean()))
                    yield self._describe(edges[cycle], rewards[cycle], term, totals)
                    break
            else:
                weights = trial

    def _with_lasting_pay(self, edges: Edges, scheme: Scheme) -> Reals:
        """Each edge's mean reward, with what terms with a past still paid on its last lap."""
        rewards = edges["reward"] / edges["count"]
        keys = edges["key"].copy()
        for term, laps in sorted(self._laps.items()):
            for key, streak in laps.lasting().items():
                index = keys.searchsorted(key)
                if index == len(edges) or (edge := edges[index])["key"] != key:
                    continue
                if edge["term"] == NO_TERM or streak.least > rewards[index]:
                    where = streak.example
                    edge["term"], edge["trace"] = term, self._traces[where.trace]
                    edge["episode"], edge["step"] = where.episode, where.last_step
                rewards[index] += streak.least
        return clamped(rewards, scheme)

    def _describe(self, cycle: Edges, rewards: NDArray[np.float64], term: int, totals: SchemeTotals) -> Problem:
        names, paid = totals.scheme.term_names, rewards > 0
        accomplices = blame(totals.scheme, np.bincount(cycle["term"][paid], rewards[paid], len(names)))
        terms = list(dict.fromkeys([names[term], *accomplices])) if term != NO_TERM else accomplices
        times = int(cycle["count"].min())
        message = (
            f"A loop of {len(cycle)} step{'s' * (len(cycle) > 1)} comes back to the same situation with a net "
            f"{rewards.sum():+.3g}. Its rarest step was seen {'once' if times == 1 else f'{times:,} times'}."
        )
        traces = list(self._traces)
        examples: list[Example] = []
        for edge in np.roll(cycle, -int(np.argmax((cycle["term"] == term) & paid))):
            where, step = (traces[edge["trace"]], int(edge["episode"])), int(edge["step"])
            if examples and (examples[-1].trace, examples[-1].episode, examples[-1].last_step + 1) == (*where, step):
                examples[-1] = Example(*where, examples[-1].first_step, step)
            else:
                examples.append(Example(*where, step, step))
        return Problem("positive-loop", terms, message, examples[:_MOST_EXAMPLES])


def _graph(edges: Edges) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    # Consecutive steps share a situation, so side by side they are numbered from the cache.
    numbers, nodes = number_nodes(np.column_stack([edges["source"], edges["target"]]).ravel())
    return numbers[::2].copy(), numbers[1::2].copy(), nodes
