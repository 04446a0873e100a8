"""A scheme, and the one path from transitions to rewards."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
import numpy as np

from replay.transitions import Transitions
from rewards.scoring.memo import memoised
from rewards.scoring.scores import Indices, Payments, Reals, Scores
from rewards.scoring.settings import Plain, Settings, extend, nest
from rewards.terms.binding import Bound, bind
from rewards.terms.catalogue import TermFile, catalogue
from rewards.terms.equipment import GAINED, inventory_potential
from rewards.terms.term import Guard, Term, Values

SharedWork = dict[Any, Any]  # for one batch: the steps that pass each guard, and each term's values
Fired = tuple[Indices, Indices, Reals, Reals]  # each payment's row, term and units, and each step's Φ before it
Lone = tuple[Callable[[Any], Any], bool]  # a function of one step, and whether it takes the bytes of its facts

_NOTHING = (np.zeros(0, np.intp), np.zeros(0))


class Paid(NamedTuple):
    """A term that a scheme pays."""

    term: Term
    amount: float  # at the scheme's point of any schedule
    parameters: dict[str, Any]
    bound: Bound
    is_scheduled: bool = False


class Scheme:
    """Amounts and rules, ready to score. `load_scheme` makes one, and so does the result of `to_plain`."""

    def __init__(self, name: str, plain: Mapping[str, Any], custom: Iterable[TermFile | Term] = ()) -> None:
        self.name = name.encode(errors="replace").decode()  # it may be a file's, in any encoding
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

        # An entry per paid term.
        self.is_potential = np.array([each.term.is_potential for each in self.paid], np.bool_)
        self.head_index = np.array([self.heads.index(head) for head in term_heads], np.intp)
        self.category_index = np.array([self.categories.index(each.term.category) for each in self.paid], np.intp)
        spared = np.array([each.term.category in self.settings.damage.protect for each in self.paid], np.bool_)
        self._strippable = ~(spared | self.is_potential)
        self._amounts = np.array([each.amount for each in self.paid], np.float64)
        self._keys = [(each.term, repr(each.parameters)) for each in self.paid]
        runs = groupby(range(len(self.paid)), lambda index: self.paid[index].bound.when)
        self._by_guard = [(when, list(indices)) for when, indices in runs]

    @property
    def is_scheduled(self) -> bool:
        return any(each.is_scheduled for each in self.paid)

    @property
    def term_hashes(self) -> dict[str, str]:
        """For each of the user's terms that it pays, a hash of the file that the term is in."""
        return {each.term.name: each.term.source_hash for each in self.paid if each.term.source_hash}

    def at(self, share_of_training: float) -> Scheme:
        """With the amounts that its schedules give at that point."""
        return self.with_overrides({"schedule_at": share_of_training}) if self.is_scheduled else self

    def to_plain(self) -> Plain:
        """Every setting, as a file that extends nothing would give it. It names custom terms, and holds no code."""
        plain: Plain = msgspec.json.decode(msgspec.json.encode(self.settings))
        plain["terms"] = {name: plain["terms"][name] for name in self.catalogue if name in plain["terms"]}
        return plain

    def with_overrides(self, overrides: Mapping[str, Any], name: str | None = None) -> Scheme:
        """A copy with dotted keys set, such as `gamma`, `damage.rule`, `reward-hit` or `terms.reward-hit.per`."""
        plain = self._plain
        for key, value in overrides.items():
            plain = extend(plain, nest(key, value, plain, self.catalogue), self.catalogue, f"{key}={value}")
        return Scheme(name or self.name, plain, self.custom)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scheme, (self.name, self._plain, self.custom)

    def __repr__(self) -> str:
        return f"<Scheme {self.name}: {len(self.paid)} terms>"

    def score(self, steps: Transitions, shared: SharedWork | None = None) -> Scores:
        """Score a batch. Schemes that score the same batch work out each term once, if given one dict to share."""
        fired = self._fire_alone(steps) if len(steps) == 1 else self._fire(steps, {} if shared is None else shared)
        rows, terms, units, potential = fired
        raw = units * self._amounts[terms]
        return Scores(self, Payments(rows, terms, raw, self._strip(steps, rows, terms, raw)), potential)

    def _fire(self, steps: Transitions, shared: SharedWork) -> Fired:
        potential = np.zeros(len(steps))
        fired, counts = [_NOTHING], [0] * len(self.paid)
        for when, indices in self._by_guard:
            if when not in shared:
                shared[when] = _select(steps, when)
            rows, selected = shared[when]
            for index in indices if selected is not None else ():
                paid, key = self.paid[index], self._keys[index]
                if key not in shared:
                    values = paid.bound.function(selected)
                    shared[key] = values if paid.term.is_potential else _nonzero(rows, values)
                entries = shared[key]
                if paid.term.is_potential:
                    potential += paid.amount * entries[0]
                    entries = _nonzero(rows, self._shaping(steps, *entries))
                if entries is not _NOTHING:
                    fired.append(entries)
                    counts[index] = len(entries[0])
        rows, units = map(np.concatenate, zip(*fired, strict=True))
        return rows, np.arange(len(counts)).repeat(counts), units, potential

    def _shaping(self, steps: Transitions, before: Values, after: Values) -> Reals:
        if np.count_nonzero(steps.ending):
            after = np.where(steps.terminated, 0, after)
        return self.gamma * after - before

    def _fire_alone(self, step: Transitions) -> Fired:
        """`_fire` for one step, on which numpy's calls would cost several times what its console does."""
        forms, terms, units, potential = (step, step.records.tobytes()), [], [], 0.0
        for (passes, form), members in self._for_lone_steps:
            for index, (give, its_form) in members if passes(forms[form]) else ():
                given, before = give(forms[its_form])
                potential += before
                if given:
                    terms.append(index)
                    units.append(given)
        return np.zeros(len(terms), np.intp), np.array(terms, np.intp), np.array(units), np.array([potential])

    @cached_property
    def _for_lone_steps(self) -> list[tuple[Lone, list[tuple[int, Lone]]]]:
        def passes(when: Guard | None, step: Transitions) -> bool:
            return when is None or bool(when(step)[0])

        def give(paid: Paid, step: Transitions) -> tuple[float, float]:
            values = paid.bound.function(step)
            if paid.term.is_potential:
                return float(self._shaping(step, *values)[0]), float(paid.amount * values[0][0])
            return float(values[0]), 0.0

        def lone(function: Callable[[Transitions], Any], paid: Paid) -> Lone:
            """A user's term may read RAM too, and its checks must see it run."""
            reads_only_facts = not (paid.term.source_hash or paid.bound.remembers)
            return memoised(function) if reads_only_facts else function, reads_only_facts

        return [
            (
                lone(partial(passes, when), self.paid[indices[0]]),
                [(index, lone(partial(give, self.paid[index]), self.paid[index])) for index in indices],
            )
            for when, indices in self._by_guard
        ]

    def _strip(self, steps: Transitions, rows: Indices, terms: Indices, raw: Reals) -> Reals:
        damage = self.settings.damage
        if damage.rule == "keep" or not np.count_nonzero(steps.damage):
            return raw
        stripped = steps.hurt & ~steps.hit if damage.rule == "trade" else steps.hurt
        left = damage.factor if damage.rule == "discount" else 0
        return np.where(stripped[rows] & self._strippable[terms] & (raw > 0), left * raw, raw)

    def _paid_terms(self) -> list[Paid]:
        paid = []
        for name, term in self.catalogue.items():
            parameters = dict(self.settings.terms.get(name, {}))
            if amount := parameters.pop("amount", 0):
                if schedule := parameters.pop("schedule", None) if term.can_be_scheduled else None:
                    shares, factors = np.transpose(schedule)
                    amount *= float(np.interp(self.settings.schedule_at, shares, factors))
                paid.append(Paid(term, amount, parameters, bind(term, parameters), bool(schedule)))
        if self.settings.items == "potential":
            potential = inventory_potential({each.term.name: each.amount for each in paid})
            is_scheduled = any(each.is_scheduled for each in paid if each.term in GAINED)
            paid = [each for each in paid if each.term not in GAINED]
            paid.append(Paid(potential, 1.0, {}, bind(potential, {}), is_scheduled))
        return paid


def _select(steps: Transitions, guard: Guard | None) -> tuple[Indices, Transitions | None]:
    """Most terms are about rare events, so they are worked out only on the steps that pass their guard."""
    rows = guard(steps).nonzero()[0] if guard else np.arange(len(steps))
    if len(rows) == 0:
        return rows, None
    return rows, steps if len(rows) == len(steps) else steps.take(rows)


def _nonzero(rows: Indices, values: Values) -> tuple[Indices, Values]:
    (where,) = values.astype(np.bool_, copy=False).nonzero()  # numpy is far quicker at flags than at numbers
    return (rows[where], values[where]) if len(where) else _NOTHING
