"""Looks for a scheme's exploits in recorded play. A check is a class that follows `Check`, listed in `CHECKS`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from data.reader import BATCH_ROWS, Trace
from rewards.analysis.agreement import Agreement, agreement
from rewards.analysis.audit.loops import Loops
from rewards.analysis.audit.outcomes import Outcomes, Risk
from rewards.analysis.audit.problem import Check, Problem
from rewards.analysis.audit.terms import Balance, Telescoping
from rewards.analysis.survey import survey
from rewards.scoring.scheme import Scheme

CHECKS: tuple[type[Check], ...] = (Loops, Outcomes, Telescoping, Balance)
KINDS = tuple(kind for check in CHECKS for kind in check.KINDS)


@dataclass(frozen=True)
class Audit:
    game: str
    scheme: str
    steps: int
    episodes: int
    problems: list[Problem]
    agreement: Agreement
    risks: dict[str, Risk]  # by scenario


def audit(traces: Iterable[Trace], scheme: Scheme, **options: Any) -> Iterator[Audit]:
    """An audit for each game. `options` are `scan`'s."""
    options.setdefault("batch_rows", BATCH_ROWS // 2)  # leaves memory for the graph of situations
    for rescoring, (checks,) in survey(traces, [scheme], CHECKS, **options):
        (totals,) = rescoring.schemes
        problems = [problem for check in checks for problem in check.problems(rescoring, totals)]
        counts = rescoring.steps, len(rescoring.episodes)
        risks = checks[CHECKS.index(Outcomes)].risks()
        yield Audit(rescoring.game, scheme.name, *counts, problems, agreement(rescoring, totals), risks)
