"""The amounts that a search may try, and the file that it writes."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from data.assignments import parse_value, split_sweep
from data.documents import toml_line
from data.errors import InputError, nearest
from rewards import Scheme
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
    """A term may shrink, grow, or be turned off or on. It keeps its sign unless a bound lets it change."""

    def __init__(self, scheme: Scheme, fixed: Iterable[str] = (), bounds: Iterable[str] = ()) -> None:
        self.scheme, fixed = scheme, set(fixed)
        listed = {name: table["amount"] for name, table in scheme.to_plain()["terms"].items()}
        self.amounts: Amounts = dict.fromkeys(scheme.catalogue, 0.0) | listed
        self.bounded = dict(map(_parse_bound, bounds))
        for name in [*self.bounded, *fixed]:
            if name not in scheme.catalogue:
                raise InputError(f"There is no term {name[:100]!r}. {nearest(name, scheme.catalogue)}")
            if name in fixed and name in self.bounded:
                raise InputError(f"{name} is both fixed and bounded. Keep one.")
        if not self.bounded and all(name in fixed for name, amount in listed.items() if amount):
            raise InputError(f"{scheme.name} has no amount left to search. Free one, or turn one on with --bound.")
        sizes = {name: amount or usual_sign(scheme, name) / MOST_GROWING for name, amount in self.amounts.items()}
        usual = {name: _around(amount) for name, amount in sizes.items() if amount}
        self.ranges = {name: each for name, each in (usual | self.bounded).items() if name not in fixed}
        self.together: frozenset[str] = frozenset()  # changes that make sense only as a whole

    @property
    def start(self) -> Amounts:
        """The scheme's own amounts, moved only as far as the bounds require."""
        bounded = {name: min(max(self.amounts[name], each.low), each.high) for name, each in self.bounded.items()}
        return {name: self.amounts[name] for name in self.ranges} | bounded

    def moved(self, amounts: Amounts, wanted: Mapping[str, float]) -> Amounts:
        """As near to what is wanted as the ranges allow."""
        return amounts | {
            name: self.ranges[name].nearest(amount) if amount or name in self.bounded else 0.0
            for name, amount in wanted.items()
            if name in self.ranges
        }

    def capped(self, amounts: Amounts, caps: Mapping[str, float]) -> Amounts:
        """With none larger in size than its cap."""
        return amounts | {name: cap for name, cap in caps.items() if abs(amounts.get(name, 0)) > abs(cap)}

    def undo(self, amounts: Amounts, term: str) -> Amounts:
        start = self.start
        return amounts | {name: start[name] for name in (self.together if term in self.together else [term])}

    def changes(self, amounts: Amounts) -> Amounts:
        return {name: amount for name, amount in amounts.items() if amount != self.amounts[name]}

    def scheme_with(self, amounts: Amounts) -> Scheme:
        return self.scheme.with_overrides(self.changes(amounts))

    def as_toml(self, amounts: Amounts, extends: str, note: str) -> str:
        terms = [
            toml_line(name, amount, f"was {self.amounts[name]:g}") for name, amount in self.changes(amounts).items()
        ]
        return "\n".join([f"# {note}", toml_line("extends", extends), "", "[terms]", *terms, ""])


def usual_sign(scheme: Scheme, name: str) -> int:
    """That of a built-in term's name. A user's term that is off stays off, since nothing says which way it pays."""
    if scheme.catalogue[name].source_hash:
        return 0
    return name.startswith("reward-") - name.startswith("penalty-")


def _around(amount: float) -> Range:
    most = math.copysign(min(abs(amount) * MOST_GROWING, MAX_AMOUNT), amount)
    return Range(*sorted([amount / MOST_SHRINKING, most]))


def _parse_bound(text: str) -> tuple[str, Range]:
    name, texts = split_sweep(text)
    values = [parse_value(each) for each in texts]
    if len(values) != 2 or not all(type(each) in (int, float) and abs(each) <= MAX_AMOUNT for each in values):
        raise InputError(f"{text[:100]!r} is not of the form TERM=LOW,HIGH, with two signed amounts.")
    return name, Range(*sorted(map(float, values)))
