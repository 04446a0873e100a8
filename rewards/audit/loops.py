"""Loops that pay: positive cycles in the graph of recorded transitions, even those that no one episode walked."""

import logging
import zlib
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from replay.transitions.situations import situations
from rewards.audit.cycles import on_some_cycle, positive_cycles
from rewards.audit.problem import Example, Problem, blame
from rewards.statistics import Rescoring, SchemeTotals
from rewards.survey import Batch

MOST_EDGES = 1_500_000  # keeps memory under 1 GB
_WELL_TRODDEN = 3
_MOST_EXAMPLES = 3
_NO_TERM = -1

# One action from one situation to another. `term` paid most for it, and the last three say where it was first seen.
_EDGE = np.dtype(
    [(name, "i8") for name in ("key", "source", "target", "count")]
    + [("reward", "f8"), ("episode", "i8"), ("trace", "i4"), ("step", "i4"), ("term", "i4")],
    align=True,
)
Edges = NDArray[Any]


class Loops:
    KINDS: ClassVar[tuple[str, ...]] = ("positive-loop",)

    def __init__(self) -> None:
        self._pieces = [np.zeros(0, _EDGE)]
        self._unmerged = 0
        self._traces: dict[str, int] = {}
        self._overflowed = False

    def add(self, batch: Batch) -> None:
        steps, scheme, (rows, terms, _, values) = batch.steps, batch.scores.scheme, batch.scores.payments
        edges = np.empty(len(steps), _EDGE)
        source, target = situations(steps, zlib.crc32(batch.trace.info.scenario_name.encode())).T
        edges["source"], edges["target"], edges["reward"], edges["count"] = source, target, batch.scores.clamped, 1
        edges["episode"], edges["step"] = steps.episode, steps.step
        edges["trace"] = self._traces.setdefault(batch.trace.name, len(self._traces))

        gains = np.flatnonzero((values > 0) & ~scheme.is_potential[terms])
        gains = gains[np.argsort(values[gains], kind="stable")]
        term = np.full(len(steps), _NO_TERM)
        term[rows[gains]] = terms[gains]  # the last, and so the largest, stays
        edges["term"] = term
        edges["key"] = (source * 0x9E3779B1 + target) * 8 + steps.kind
        once = np.array([each.term.paid_once for each in scheme.paid], np.bool_)
        repeatable = ~steps.terminated
        repeatable[rows[once[terms]]] = False
        self._append(edges.compress(repeatable))

    def merge(self, later: Self) -> None:
        numbers = np.array([self._traces.setdefault(name, len(self._traces)) for name in later._traces], np.int32)
        self._overflowed |= later._overflowed
        for piece in later._pieces:
            piece["trace"] = numbers[piece["trace"]]
            self._append(piece)

    def _append(self, edges: Edges) -> None:
        self._pieces.append(edges)
        self._unmerged += len(edges)
        if self._unmerged > max(len(self._pieces[0]) // 2, 200_000):
            self._combine()

    def _combine(self) -> Edges:
        """One edge for each key, with the sum of its rewards."""
        every = np.concatenate(self._pieces, dtype=_EDGE, casting="no")
        self._pieces.clear()
        order = np.argsort(every["key"])
        keys = every["key"][order]
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])
        # An edge stands for the first of its steps that a term paid for.
        unpaid = len(every) * (every["term"][order] == _NO_TERM)
        edges = every.take(np.minimum.reduceat(order + unpaid, starts) % max(len(every), 1))
        for name in "count", "reward":
            edges[name] = np.add.reduceat(every[name][order], starts)
        if len(edges) > MOST_EDGES:
            self._overflowed = True
            edges = edges.take(np.argsort(-edges["count"], kind="stable")[:MOST_EDGES])
        self._pieces, self._unmerged = [edges], 0
        return edges

    def problems(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem]:
        edges = self._combine()
        if self._overflowed:
            logging.getLogger("triforce").info(f"Loops were sought among the {MOST_EDGES:,} most common transitions.")
        edges = edges.compress(on_some_cycle(*_graph(edges)))
        sources, targets, nodes = _graph(edges)
        rewards = np.round(edges["reward"] / edges["count"], 9)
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

    def _describe(self, cycle: Edges, rewards: NDArray[np.float64], term: int, totals: SchemeTotals) -> Problem:
        names, paid = totals.scheme.term_names, rewards > 0
        accomplices = blame(totals.scheme, np.bincount(cycle["term"][paid], rewards[paid], len(names)))
        terms = list(dict.fromkeys([names[term], *accomplices])) if term != _NO_TERM else accomplices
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
    nodes, numbers = np.unique(np.concatenate([edges["source"], edges["target"]]), return_inverse=True)
    return numbers[: len(edges)], numbers[len(edges) :], len(nodes)
