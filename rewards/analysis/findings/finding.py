"""What a finding is: a claim, what to count for it on each batch, and how to judge the counts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Batch

FEWEST_STEPS = 3  # of each kind that a verdict compares


class Group(NamedTuple):
    steps: int
    means: list[float]


class Groups:
    """Counts of steps, and means of their values, by key."""

    def __init__(self) -> None:
        self._sums: dict[Any, Any] = {}

    def add(self, key: Any, *values: Any) -> None:
        """Each of `values` has an entry per step. `key` is one for them all, or an array with one for each."""
        if not len(values[0]):
            return
        if not isinstance(key, np.ndarray):
            self.add_sums(key, len(values[0]), *(each.sum() for each in values))
            return
        for each in set(key.tolist()):
            chosen = key == each
            self.add(each, *(column[chosen] for column in values))

    def add_sums(self, key: Any, steps: int, *sums: float) -> None:
        self._sums[key] = self._sums.get(key, 0) + np.array([steps, *sums])

    def merge(self, later: Self) -> None:
        for key, sums in later._sums.items():
            self._sums[key] = self._sums.get(key, 0) + sums

    def finish(self) -> dict[Any, Group]:
        # Rounded, so that the order of the sums cannot show.
        by_key = sorted(self._sums.items())
        return {key: Group(int(sums[0]), np.round(sums[1:] / sums[0], 9).tolist()) for key, sums in by_key}


class Evidence(NamedTuple):
    groups: dict[Any, Group]
    totals: SchemeTotals
    rescoring: Rescoring

    def group(self, key: Any) -> Group:
        return self.groups.get(key, Group(0, []))

    def well_seen(self) -> dict[Any, Group]:
        return {key: group for key, group in self.groups.items() if group.steps >= FEWEST_STEPS}

    @property
    def steps(self) -> int:
        return sum(group.steps for group in self.groups.values())


@dataclass(frozen=True)
class Result:
    figure: str
    steps: int  # that it rests on
    holds: bool | None  # None for too little data
    values: dict[str, Any] = field(default_factory=dict)  # the figure's numbers
    lingers: bool = False  # the claim fails as it is worded, but the fault is still there, so this is no repair


Measure = Callable[[Batch, Groups], None]
Judge = Callable[[Evidence], Result]


@dataclass(frozen=True, eq=False)
class Finding:
    name: str
    study: str
    claim: str
    measure: Measure | None
    judge: Judge
    is_fault: bool  # so a scheme under which it stops holding has repaired it


FINDINGS: list[Finding] = []


def finding(claim: str, measure: Measure | None = None, *, is_fault: bool = True) -> Callable[[Judge], Judge]:
    """Register a function that judges a claim. Its module names the study."""

    def register(judge: Judge) -> Judge:
        name, study = judge.__name__.replace("_", "-"), judge.__module__.rpartition(".")[2]
        FINDINGS.append(Finding(name, study, claim, measure, judge, is_fault))
        return judge

    return register


def alike(values: Iterable[float], within: float) -> bool:
    """Whether they differ by no more than that share of the smallest."""
    least, *_, most = sorted(values)
    return most - least <= within * min(abs(least), abs(most))


def too_little(what: str, steps: int) -> Result:
    return Result(f"needs {what}", steps, None)


def listed(parts: Iterable[str], most: int = 4) -> str:
    parts = list(parts)
    return ", ".join(parts[:most]) + f" and {len(parts) - most} more" * (len(parts) > most)
