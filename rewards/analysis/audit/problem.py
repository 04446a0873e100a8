"""What an audit reports, and what a check is."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Collector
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


class Check(Collector, Protocol):
    """It collects during the pass over the traces, and then says what is wrong."""

    KINDS: ClassVar[tuple[str, ...]]

    def problems(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem]: ...


def blame(scheme: Scheme, contributions: NDArray[Any]) -> list[str]:
    """Up to three terms that contribute at least a fifth as much as the greatest."""
    contributions = contributions * ~scheme.is_potential
    least = max(contributions.max(initial=0) / 5, TOLERANCE)
    worst = np.argsort(-contributions, kind="stable")[:3]
    return [scheme.term_names[index] for index in worst if contributions[index] >= least]
