"""A scheme, and the one path from transitions to rewards."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from data.errors import nearest
from replay.compiled import compiled
from replay.transitions import Transitions
from rewards.settings import Plain, Settings, extend, nest
from rewards.terms.catalogue import TermFile, catalogue
from rewards.terms.equipment import GAINED, inventory_potential
from rewards.terms.term import Term

Reals = NDArray[np.float64]
SharedValues = dict[tuple[Term, str], Any]


class Paid(NamedTuple):
    """A term that a scheme pays."""

    term: Term
    amount: float
    parameters: dict[str, Any]


class Scheme:
    """Amounts and rules, ready to score. `load_scheme` makes one."""

    def __init__(self, name: str, plain: Mapping[str, Any], custom: Iterable[TermFile | Term] = ()) -> None:
        self.name = name
        self.custom = tuple(custom)
        self.catalogue = catalogue(self.custom)
        unlisted = {"terms": {name: each.amount for name, each in self.catalogue.items() if each.amount}}
        self._plain = extend(extend({}, unlisted, self.catalogue, name), plain, self.catalogue, name)
        self.settings = msgspec.convert(self._plain, Settings)
        self.gamma, self.normalise = self.settings.gamma, self.settings.normalise

        self.paid = self._paid_terms()
        self.term_names = tuple(each.term.name for each in self.paid)
        self.categories = tuple(dict.fromkeys(each.term.category for each in self.paid))
        heads = self.settings.heads if isinstance(self.settings.heads, dict) else {}
        head_of = {category: head for head, categories in heads.items() for category in categories}
        term_heads = [head_of.get(each.term.category, "other" if heads else "total") for each in self.paid]
        self.heads = tuple(dict.fromkeys([*heads, *term_heads])) or ("total",)

        # An entry per paid term, for compiled code.
        self.is_potential = np.array([each.term.is_potential for each in self.paid], np.bool_)
        spared = np.array([each.term.category in self.settings.damage.protect for each in self.paid], np.bool_)
        self._strippable = ~(spared | self.is_potential)
        self._head_index = np.array([self.heads.index(head) for head in term_heads], np.int64)
        self._category_index = np.array([self.categories.index(each.term.category) for each in self.paid], np.int64)
        self._keys = [(each.term, repr(each.parameters)) for each in self.paid]

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any], name: str, custom: Iterable[TermFile | Term] = ()) -> Self:
        """The inverse of `to_plain`. It runs only the files in `custom`."""
        return cls(name, plain, custom)

    def to_plain(self) -> Plain:
        """Every setting, as a file that extends nothing would give it. It names custom terms, and holds no code."""
        plain: Plain = msgspec.json.decode(msgspec.json.encode(self.settings))
        plain["terms"] = {name: plain["terms"][name] for name in self.catalogue if name in plain["terms"]}
        return plain

    @property
    def term_files(self) -> tuple[TermFile, ...]:
        return tuple(each for each in self.custom if isinstance(each, TermFile))

    def with_overrides(self, overrides: Mapping[str, Any], name: str | None = None) -> "Scheme":
        """A copy with dotted keys set, such as `gamma`, `damage.rule`, `reward-hit` or `terms.reward-hit.per`."""
        plain = self._plain
        for key, value in overrides.items():
            plain = extend(plain, nest(key, value, plain, self.catalogue), self.catalogue, f"{key}={value}")
        return Scheme(name or self.name, plain, self.custom)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scheme, (self.name, self._plain, self.custom)

    def __repr__(self) -> str:
        return f"<Scheme {self.name}: {len(self.paid)} terms>"

    def score(self, steps: Transitions, shared: SharedValues | None = None) -> "Scores":
        """Score a batch. Schemes that score the same batch work out each term once, if given one dict to share."""
        shared = {} if shared is None else shared
        raw = np.empty((len(self.paid), len(steps)))
        potential = np.zeros(len(steps))
        for row, key, (term, amount, parameters) in zip(raw, self._keys, self.paid, strict=True):
            values = shared.get(key)
            if values is None:
                values = shared[key] = term.function(steps, **parameters)
            if term.is_potential:
                before = amount * values[0]
                row[:] = self.gamma * np.where(steps.terminated, 0, amount * values[1]) - before
                potential += before
            else:
                np.multiply(values, amount, row)
        return Scores(self, raw, self._kept(steps), potential)

    def _kept(self, steps: Transitions) -> Reals:
        """The share of its positive terms that each step keeps."""
        damage = self.settings.damage
        stripped = steps.hurt & ~steps.hit if damage.rule == "trade" else steps.hurt
        return np.where(stripped, {"keep": 1.0, "discount": damage.factor}.get(damage.rule, 0.0), 1.0)

    def _paid_terms(self) -> list[Paid]:
        tables = self.settings.terms
        paid = [
            Paid(term, tables[name]["amount"], {key: value for key, value in tables[name].items() if key != "amount"})
            for name, term in self.catalogue.items()
            if name in tables and tables[name]["amount"]
        ]
        if self.settings.items == "potential":
            potential = inventory_potential({each.term.name: each.amount for each in paid})
            paid = [*(each for each in paid if each.term not in GAINED), Paid(potential, 1.0, {})]
        return paid


class ByTerm(dict[str, Reals]):
    """The terms that a scheme pays. One that it has turned off is not listed, but reads as zeros."""

    def __init__(self, scheme: Scheme, matrix: Reals) -> None:
        super().__init__(zip(scheme.term_names, matrix, strict=True))
        self._known, self._length = scheme.catalogue, matrix.shape[1]

    def __missing__(self, name: str) -> Reals:
        if name not in self._known:
            raise KeyError(f"There is no term {name!r}. {nearest(name, self._known)}")
        return np.zeros(self._length)


class Scores:
    """A batch's rewards under one scheme. Each array has an entry per step, and each matrix a row per paid term."""

    def __init__(self, scheme: Scheme, raw_matrix: Reals, kept: Reals, potential: Reals) -> None:
        self.scheme = scheme
        self.raw_matrix = raw_matrix  # after the guards
        self.potential = potential  # Φ before the step
        self.matrix = np.empty_like(raw_matrix)  # after stripping
        self.unclamped, self.shaping = np.zeros((2, len(kept)))  # the sums of the other terms, and of the potentials
        _strip(raw_matrix, kept, scheme._strippable, scheme.is_potential, self.matrix, self.unclamped, self.shaping)
        clamp = scheme.settings.clamp
        self.clamped = self.unclamped.clip(*clamp) if isinstance(clamp, tuple) else self.unclamped
        self.total = self.clamped + self.shaping  # what the learner gets

    @cached_property
    def raw(self) -> ByTerm:
        """Each term after the guards, before stripping and the clamp."""
        return ByTerm(self.scheme, self.raw_matrix)

    @cached_property
    def terms(self) -> ByTerm:
        """Each term after stripping."""
        return ByTerm(self.scheme, self.matrix)

    @cached_property
    def categories(self) -> dict[str, Reals]:
        """The sum of `terms` in each category."""
        sums = self._sum_by(self.scheme._category_index, len(self.scheme.categories), np.ones(len(self.total)))
        return dict(zip(self.scheme.categories, sums, strict=True))

    @cached_property
    def heads(self) -> Reals:
        """(steps, heads), summing to `total`: the clamp shrinks every head of a step by the same factor."""
        if len(self.scheme.heads) == 1:
            return self.total[:, None]
        factor = np.divide(self.clamped, self.unclamped, out=np.ones(len(self.total)), where=self.unclamped != 0)
        return self._sum_by(self.scheme._head_index, len(self.scheme.heads), factor).T

    def _sum_by(self, group: NDArray[np.int64], groups: int, factor: Reals) -> Reals:
        sums = np.zeros((groups, len(factor)))
        _add_rows(self.matrix, group, self.scheme.is_potential, factor, sums)
        return sums


# Sums run term by term, so that a step's reward is the same to the last bit in a batch of any size.
@compiled
def _strip(
    raw: Reals,
    kept: Reals,
    strippable: NDArray[np.bool_],
    is_potential: NDArray[np.bool_],
    terms: Reals,
    unclamped: Reals,
    shaping: Reals,
) -> None:
    for row in range(len(raw)):
        source, target, total = raw[row], terms[row], shaping if is_potential[row] else unclamped
        floor = 0.0 if strippable[row] else np.inf
        for step in range(len(kept)):
            value = source[step] + 0.0  # a penalty that did not fire is -0.0 until now
            value = value * kept[step] if value > floor else value
            target[step] = value
            total[step] += value


@compiled
def _add_rows(
    terms: Reals, group: NDArray[np.int64], is_potential: NDArray[np.bool_], factor: Reals, sums: Reals
) -> None:
    for row in range(len(terms)):
        for step in range(len(factor)):
            sums[group[row], step] += terms[row, step] * (1.0 if is_potential[row] else factor[step])
