"""What an audit reports, and what a check is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Batch, Collector
from rewards.scoring.scheme import Scheme

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Example:
    """Steps to look at."""

    trace: str
    episode: int
    first_step: int
    last_step: int


@dataclass(frozen=True)
class Problem:
    kind: str
    terms: list[str]  # to blame, the most guilty first
    message: str
    examples: list[Example]


@dataclass(frozen=True)
class Gap:
    """A check that had too little play to run."""

    kind: str
    needs: str
    scenario: str | None = None  # for a check that runs on each scenario


class Check(Collector, Protocol):
    """It collects during the pass over the traces, and then says what is wrong and what it could not check."""

    KINDS: ClassVar[tuple[str, ...]]

    def verdicts(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem | Gap]: ...


def example_at(batch: Batch, row: int, length: int = 1) -> Example:
    """The steps that end with this row."""
    step = int(batch.steps.step[row])
    return Example(batch.trace.name, int(batch.steps.episode[row]), step - length + 1, step)


def blame(scheme: Scheme, contributions: NDArray[Any]) -> list[str]:
    """Up to three terms that contribute at least a fifth as much as the greatest."""
    contributions = contributions * ~scheme.is_potential
    least = max(contributions.max(initial=0) / 5, TOLERANCE)
    worst = np.argsort(-contributions, kind="stable")[:3]
    return [scheme.term_names[index] for index in worst if contributions[index] >= least]
