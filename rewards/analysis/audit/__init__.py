"""Looks for a scheme's exploits in recorded play. A check is a class that follows `Check`, listed in `CHECKS`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from data.reader import BATCH_ROWS, Trace
from rewards.analysis.agreement import Agreement, agreement
from rewards.analysis.audit.endings import Endings
from rewards.analysis.audit.loops import Loops
from rewards.analysis.audit.once import Once
from rewards.analysis.audit.outcomes import Outcomes, Risk
from rewards.analysis.audit.problem import Check, Gap, Problem
from rewards.analysis.audit.terms import Balance, Telescoping
from rewards.analysis.survey import survey
from rewards.scoring.scheme import Scheme

CHECKS: tuple[type[Check], ...] = (Loops, Once, Endings, Outcomes, Telescoping, Balance)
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
    gamma: float
    finished: int  # episodes that the recorder did not cut off
    gaps: list[Gap]
    scenarios: list[str]

    @property
    def unchecked(self) -> list[str]:
        """The kinds that could be checked in none of the scenarios."""
        missed = {(gap.kind, gap.scenario) for gap in self.gaps}
        return [
            kind
            for kind in KINDS
            if (kind, None) in missed or (self.scenarios and all((kind, each) in missed for each in self.scenarios))
        ]


def audit(traces: Iterable[Trace], scheme: Scheme, **options: Any) -> Iterator[Audit]:
    """An audit for each game. `options` are `scan`'s."""
    options.setdefault("batch_rows", BATCH_ROWS // 2)  # leaves memory for the graph of situations
    for rescoring, (checks,) in survey(traces, [scheme], CHECKS, **options):
        (totals,) = rescoring.schemes
        verdicts = [verdict for check in checks for verdict in check.verdicts(rescoring, totals)]
        yield Audit(
            game=rescoring.game,
            scheme=scheme.name,
            steps=rescoring.steps,
            episodes=len(rescoring.episodes),
            problems=[each for each in verdicts if isinstance(each, Problem)],
            agreement=agreement(rescoring, totals),
            risks=checks[CHECKS.index(Outcomes)].risks(),
            gamma=scheme.gamma,
            finished=int(rescoring.finished.sum()),
            gaps=[each for each in verdicts if isinstance(each, Gap)],
            scenarios=list(rescoring.scenarios),
        )
