"""Measures the claims made about the original scheme, on any traces and under any schemes.

A finding is a function in the module of its study.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from rewards.analysis.findings import approach, equipment, health  # noqa: F401  they register their findings
from rewards.analysis.findings.finding import FINDINGS, Evidence, Finding, Groups, Result
from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Batch
from rewards.schemes import load_scheme
from rewards.scoring.scheme import Scheme

STUDIES = ("health", "approach", "equipment")
ORIGINAL = "flat"


class Measurements:
    """A collector of all that the findings count."""

    def __init__(self) -> None:
        self.groups = {each.measure: Groups() for each in FINDINGS if each.measure}

    def add(self, batch: Batch) -> None:
        for measure, groups in self.groups.items():
            measure(batch, groups)

    def merge(self, later: Self) -> None:
        for measure, groups in self.groups.items():
            groups.merge(later.groups[measure])


def with_original(schemes: Sequence[Scheme]) -> tuple[list[Scheme], int]:
    """The schemes to score, and where among them the original is: a repair is told by comparing with it."""
    original = load_scheme(ORIGINAL)
    for index, scheme in enumerate(schemes):
        if scheme.to_plain() == original.to_plain():
            return list(schemes), index
    return [*schemes, original], len(schemes)


def verdict(result: Result, repairable: bool = False) -> str:
    if result.holds is None:
        return "too little data"
    return "holds" if result.holds else "repaired" if repairable and not result.lingers else "does not hold"


def describe(result: Result, repairable: bool = False) -> dict[str, Any]:
    return {
        **{key: value for key, value in asdict(result).items() if key not in ("holds", "lingers")},
        "verdict": verdict(result, repairable),
    }


def judge(rescoring: Rescoring, measured: Sequence[Measurements], shown: int, original: int) -> list[dict[str, Any]]:
    """Each finding, with its result under the first `shown` schemes."""

    def row(finding: Finding) -> dict[str, Any]:
        results = [
            finding.judge(Evidence(each.groups[finding.measure].finish() if finding.measure else {}, totals, rescoring))
            for each, totals in zip(measured, rescoring.schemes, strict=True)
        ]
        repairable = finding.is_fault and bool(results[original].holds)
        by_scheme = {
            rescoring.schemes[index].scheme.name: describe(results[index], repairable) for index in range(shown)
        }
        about = {"name": finding.name, "study": finding.study, "claim": finding.claim, "is_fault": finding.is_fault}
        return about | {"schemes": by_scheme}

    return [row(finding) for finding in sorted(FINDINGS, key=lambda each: STUDIES.index(each.study))]


def catalogue_by_category(totals: SchemeTotals) -> dict[str, dict[str, Any]]:
    """Each category's terms, the range of their amounts, how often they fired, and their share of all reward."""
    scheme, terms = totals.scheme, totals.terms
    sizes = np.abs(terms["sum"]) * ~scheme.is_potential
    amounts = np.abs([each.amount for each in scheme.paid])
    return {
        category: {
            "terms": int((mine := scheme.category_index == index).sum()),
            "unused": int((terms["fired"][mine] == 0).sum()),
            "amounts": [float(amounts[mine].min()), float(amounts[mine].max())],
            "count": int(terms["fired"][mine].sum()),
            "share": float(sizes[mine].sum() / (sizes.sum() or 1)),
        }
        for index, category in enumerate(scheme.categories)
    }
