"""Whether a term marked `once=True` keeps its word."""

from collections import Counter
from collections.abc import Iterator
from typing import ClassVar, Self

from rewards.analysis.audit.problem import Example, Gap, Problem
from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Batch


class Once:
    KINDS: ClassVar[tuple[str, ...]] = ("false-once",)

    def __init__(self) -> None:
        # By term. For the last episode in which it fired: the step on which it first did so at each spot.
        self._earned: dict[int, dict[tuple[int, int, int], int]] = {}
        self._episode_of: dict[int, int] = {}
        self._episodes_begun = 0  # their own numbers may repeat in a file
        self._repeats: Counter[int] = Counter()
        self._examples: dict[int, list[Example]] = {}

    def add(self, batch: Batch) -> None:
        episodes = self._episodes_begun + (batch.steps.step == 1).cumsum()
        self._episodes_begun = int(episodes[-1])
        for term, paid in enumerate(batch.scores.scheme.paid):
            if not paid.term.paid_once or paid.term.is_potential:
                continue
            rows = batch.scores.payments.row[slice(*batch.term_bounds[term : term + 2])]
            steps = batch.steps.take(rows)
            columns = episodes[rows], steps.episode, steps.step, steps.place, steps.x, steps.y
            for episode, number, step, place, x, y in zip(*(column.tolist() for column in columns), strict=True):
                if self._episode_of.get(term) != episode:
                    self._episode_of[term], self._earned[term] = episode, {}
                first = self._earned[term].setdefault((place, x, y), step)
                if first != step:
                    self._repeats[term] += 1
                    if term not in self._examples:
                        self._examples[term] = [Example(batch.trace.name, number, each, each) for each in (first, step)]

    def merge(self, later: Self) -> None:
        self._repeats += later._repeats
        self._examples = later._examples | self._examples

    def verdicts(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem | Gap]:
        marked = [term for term, paid in enumerate(totals.scheme.paid) if paid.term.paid_once]
        if marked and not totals.terms["fired"][marked].any():
            yield Gap("false-once", "play that earns a term marked once=True")
        for term, repeats in sorted(self._repeats.items()):
            name = totals.scheme.term_names[term]
            message = (
                f"{name} is marked once=True, but on {repeats:,} step{'s' * (repeats > 1)} an episode earned it again "
                "on the same spot. Drop the mark, or make it true with steps.seen(...)."
            )
            yield Problem("false-once", [name], message, self._examples[term])
