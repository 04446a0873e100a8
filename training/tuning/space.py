"""The amounts that a search may try, and the file that it writes."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from data.assignments import parse_value, split_sweep
from data.errors import InputError, nearest
from rewards import Scheme
from rewards.schemes.text import toml_line
from rewards.scoring.settings import MAX_AMOUNT

Amounts = dict[str, float]  # by term

MOST_SHRINKING, MOST_GROWING = 1000, 8


class Range(NamedTuple):
    low: float
    high: float

    @property
    def keeps_sign(self) -> bool:
        return self.low * self.high > 0

    def nearest(self, amount: float) -> float:
        """With two significant digits, since a search can tell no more."""
        return min(max(float(f"{amount:.2g}"), self.low), self.high)


class Space:
    """Each term that the scheme pays may shrink or grow, and keeps its sign unless a bound lets it change."""

    def __init__(self, scheme: Scheme, fixed: Iterable[str] = (), bounds: Iterable[str] = ()) -> None:
        self.scheme = scheme
        self.amounts: Amounts = {name: table["amount"] for name, table in scheme.to_plain()["terms"].items()}
        self.ranges = {
            name: Range(
                *sorted([amount / MOST_SHRINKING, math.copysign(min(abs(amount) * MOST_GROWING, MAX_AMOUNT), amount)])
            )
            for name, amount in self.amounts.items()
            if amount
        }
        self.bounded = dict(map(_parse_bound, bounds))
        for name in [*self.bounded, *(fixed := set(fixed))]:
            if name not in scheme.catalogue:
                raise InputError(f"There is no term {name[:100]!r}. {nearest(name, scheme.catalogue)}")
            if name in fixed and name in self.bounded:
                raise InputError(f"{name} is both fixed and bounded. Keep one.")
            self.amounts.setdefault(name, 0.0)
        self.ranges = {name: each for name, each in (self.ranges | self.bounded).items() if name not in fixed}
        if not self.ranges:
            raise InputError(f"{scheme.name} has no amount left to search. Free one, or turn one on with --bound.")

    @property
    def start(self) -> Amounts:
        """The scheme's own amounts, moved only as far as the bounds require."""
        return {name: min(max(self.amounts[name], each.low), each.high) for name, each in self.ranges.items()}

    def moved(self, amounts: Amounts, wanted: Mapping[str, float]) -> Amounts:
        """As near to what is wanted as the ranges allow."""
        return amounts | {
            name: self.ranges[name].nearest(amount) for name, amount in wanted.items() if name in self.ranges
        }

    def capped(self, amounts: Amounts, caps: Mapping[str, float]) -> Amounts:
        """With none larger in size than its cap."""
        return amounts | {name: cap for name, cap in caps.items() if abs(amounts[name]) > abs(cap)}

    def undo(self, amounts: Amounts, term: str) -> Amounts:
        return amounts | {term: self.start[term]}

    def changes(self, amounts: Amounts) -> Amounts:
        return {name: amount for name, amount in amounts.items() if amount != self.amounts[name]}

    def scheme_with(self, amounts: Amounts) -> Scheme:
        return self.scheme.with_overrides(self.changes(amounts))

    def as_toml(self, amounts: Amounts, extends: str, note: str) -> str:
        terms = [
            toml_line(name, amount, f"was {self.amounts[name]:g}") for name, amount in self.changes(amounts).items()
        ]
        return "\n".join([f"# {note}", toml_line("extends", extends), "", "[terms]", *terms, ""])


def _parse_bound(text: str) -> tuple[str, Range]:
    name, texts = split_sweep(text)
    values = [parse_value(each) for each in texts]
    if len(values) != 2 or not all(type(each) in (int, float) and abs(each) <= MAX_AMOUNT for each in values):
        raise InputError(f"{text[:100]!r} is not of the form TERM=LOW,HIGH, with two signed amounts.")
    return name, Range(*sorted(map(float, values)))
