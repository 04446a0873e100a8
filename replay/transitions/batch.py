"""A batch of transitions, as terms see it."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from data.errors import InputError, nearest
from data.rows import NO_DISTANCE, RAM_SIZE, Ending, is_terminated, is_truncated
from replay.transitions.history import Counts, Hashes, Recall, hash_keys
from replay.zelda.actions import Direction, Kind, Objective
from replay.zelda.events.facts import FACTS, Facts, Weapon
from replay.zelda.events.observing import observe_pairs
from replay.zelda.ram.addresses import UNPUBLISHED_END, UNPUBLISHED_START
from replay.zelda.ram.state import CAVE_BIT, ITEMS, LEVEL_SHIFT

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Addresses = int | slice
RamReader = Callable[[Indices | slice, Addresses], NDArray[np.uint8]]  # by steps and addresses
Counter = Callable[[tuple[ArrayLike, ...]], Counts]

_FACT_NAMES = frozenset(FACTS.names or ())
_ITEM_INDEX = {name: index for index, name in enumerate(ITEMS)}
_PARTS = _ITEM_INDEX | {weapon.name.lower(): weapon.value for weapon in Weapon}
NAMED: dict[str, dict[str, int]] = {
    "kind": {**Kind.__members__, "BEAMS": Kind.SWORD},
    "direction": {**Direction.__members__},
    "objective": {**Objective.__members__},
    "ending": {**Ending.__members__},
}
_UNEVENTFUL = {
    "moved": True,
    "same_enemies": True,
    **dict.fromkeys(["health_before", "health", "max_health_before", "max_health"], 3),
    **dict.fromkeys(["nearest_enemy", "nearest_ahead"], np.inf),
}


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view with a row for each entry, since numpy would copy a record field by field."""
    return np.ndarray((len(array), array[:1].nbytes), np.uint8, array)


def frozen(values: ArrayLike, dtype: Any) -> NDArray[Any]:
    """A read-only, contiguous view, since numba would compile again for each other kind of array."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def _no_ram(rows: Indices | slice, addresses: Addresses) -> NDArray[np.uint8]:
    raise InputError("These transitions were made from facts, so they have no RAM to read.")


class Transitions(Facts):
    """Steps of play: every attribute of `Facts`, what follows from them, and the RAM on either side.

    The RAM is read from the arrays that the batch was made from, so score it before you reuse those.
    """

    def __init__(
        self,
        records: NDArray[Any],
        before: RamReader = _no_ram,
        after: RamReader = _no_ram,
        recall: Recall | None = None,
        rows: Indices | None = None,
        counter: Counter | None = None,
    ) -> None:
        records.setflags(write=False)  # schemes share a batch, so no term may change it
        self._records, self._rows = records, rows
        self._before, self._after, self._recall, self._counter = before, after, recall, counter

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NDArray[Any]:
            """A fact is gathered from the records on first use."""
            if name not in _FACT_NAMES:
                raise AttributeError(f"Transitions have no {name!r}. {nearest(name, [*FACTS.names, *dir(self)])}")
            values = self._chosen(self._records[name])
            if self._rows is not None or len(values) > 1:  # a lone step's will do as they are
                values = np.ascontiguousarray(values) if values.ndim == 1 else values
                values.flags.writeable = False
            self.__dict__[name] = values
            return values

    def _chosen(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self._rows is None else values[self._rows]

    @classmethod
    def from_ram(
        cls, before: ArrayLike, after: ArrayLike, action_kind: ArrayLike, action_direction: ArrayLike, **facts: Any
    ) -> Self:
        """Unconnected steps, from (n, 2048) bytes before and after each, and its action by name or number.

        Facts that need a route or a history may be passed in, such as `distance_before` with `distance`, `on_route`,
        `visited`, `at_locked_door`, `tile_visits` and `ending`. Without them, the terms that read them are zero.
        """
        old, new = np.asarray(before), np.asarray(after)
        if old.shape != new.shape or old.shape[1:] != (RAM_SIZE,) or not old.dtype == new.dtype == np.uint8:
            raise InputError(
                f"`before` and `after` must both be (n, {RAM_SIZE}) uint8, "
                f"not {old.shape} {old.dtype} and {new.shape} {new.dtype}."
            )
        records = np.zeros(len(old), FACTS)
        _assign(records, {"kind": action_kind, "direction": action_direction})
        observe_pairs(frozen(old, np.uint8), frozen(new, np.uint8), records)
        _assign(records, facts)
        return cls(records, lambda *where: old[where], lambda *where: new[where])

    @classmethod
    def from_facts(cls, steps: Iterable[Mapping[str, Any]]) -> Self:
        """Imagined steps with no RAM. Each is an uneventful move at three full hearts, but for the facts given.

        Name the parts of a fact that has several: `{"kind": "SWORD", "hits": {"sword": 1}, "change": {"keys": 1}}`.
        """
        steps = list(steps)
        records = np.zeros(len(steps), FACTS)
        for row, facts in enumerate(steps):
            _assign(records[row : row + 1], {**_UNEVENTFUL, **facts})
        return cls(records)

    @classmethod
    def blank(cls) -> Self:
        """Two steps of zeros, to try a term on."""
        ram = np.zeros((2, RAM_SIZE), np.uint8)
        return cls(np.zeros(len(ram), FACTS), lambda *where: ram[where], lambda *where: ram[where])

    def __len__(self) -> int:
        return len(self._records if self._rows is None else self._rows)

    def __repr__(self) -> str:
        return f"<Transitions: {len(self):,} steps>"

    @property
    def records(self) -> NDArray[Any]:
        """Every fact, as one structured array."""
        return self._records if self._rows is None else self._records.take(self._rows)

    @property
    def facts_read(self) -> frozenset[str]:
        """The names of those that have been asked for so far."""
        return _FACT_NAMES.intersection(vars(self))

    def take(self, indices: Indices) -> Transitions:
        """The steps at these indices."""
        rows = np.asarray(indices) if self._rows is None else self._rows[indices]
        return Transitions(self._records, self._before, self._after, self._recall, rows)

    def before(self, addresses: Addresses) -> NDArray[np.int32]:
        """The byte at an address, or at a slice of them, before each step and after the scenario's writes."""
        return self._read(self._before, addresses)

    def after(self, addresses: Addresses) -> NDArray[np.int32]:
        return self._read(self._after, addresses)

    def _read(self, reader: RamReader, addresses: Addresses) -> NDArray[np.int32]:
        _require_kept(addresses)
        return reader(slice(None) if self._rows is None else self._rows, addresses).astype(np.int32)

    def seen(self, *keys: ArrayLike) -> Counts:
        """How many earlier states of each step's episode, its first included, had the same keys."""
        if self._counter is None:
            raise InputError(
                "`seen` works in a term, on the steps that the term is given. Call it every time that the term runs, "
                "and not under an `if` that depends on the steps."
            )
        return self._counter(keys)

    def counting_with(self, counter: Counter) -> Transitions:
        """The same steps, with this function behind `seen`."""
        return Transitions(self._records, self._before, self._after, self._recall, self._rows, counter)

    def remembering(self, name: Hashable, function: Callable[[Transitions], Any]) -> Any:
        """What a function that calls `seen` gives for these steps. `name` stands for it from batch to batch."""
        self._recall = self._recall or Recall([{} for _ in self._records])
        if name not in self._recall.answers:
            values = self._count(name, function, self._recall)
            if self._rows is None:
                return values
        answers = iter(self._recall.answers[name])
        return function(self.counting_with(lambda keys: self._chosen(next(answers))))

    def _count(self, name: Hashable, function: Callable[[Transitions], Any], recall: Recall) -> Any:
        """The keys are the function's to choose, so it is run on each episode's first state too."""
        whole = Transitions(self._records, self._before, self._after)
        connected = len(whole) > 0 and whole.step[0] > 0  # steps from RAM or from facts are an episode each
        envs = whole.env_index if connected else np.arange(len(whole), dtype=np.int32)
        steps = whole.step if connected else np.ones(len(whole), np.int32)
        firsts = whole.take(np.flatnonzero(steps == 1))._states_before()
        first_keys: list[Hashes] = []
        answers: list[Counts] = []

        def note(keys: tuple[ArrayLike, ...]) -> Counts:
            first_keys.append(hash_keys(keys, len(firsts)))
            return np.zeros(len(firsts), np.int32)

        def count(keys: tuple[ArrayLike, ...]) -> Counts:
            call = len(answers)
            if len(firsts) and call >= len(first_keys):
                return whole.seen()  # which explains
            starts = first_keys[call] if len(firsts) else np.zeros(0, np.int64)
            answers.append(recall.count((name, call), envs, steps, hash_keys(keys, len(whole)), starts))
            return answers[-1].copy()

        if len(firsts):
            function(firsts.counting_with(note))
        values = function(whole.counting_with(count))
        recall.answers[name] = answers
        return values

    def _states_before(self) -> Transitions:
        """The state before each step, as a step on which nothing happened."""
        ours, still = self.records, np.zeros(len(self), FACTS)
        still["kind"], still["inventory"] = Kind.WAIT.value, ours["inventory"] - ours["change"]
        reader: RamReader = _no_ram
        if self._before is not _no_ram:
            ram = frozen(self._before(self._chosen(np.arange(len(self._records))), slice(None)), np.uint8)
            observe_pairs(ram, ram, still)
            reader = lambda *where: ram[where]  # noqa: E731
        for name in "episode", "env_index", "has_route", "has_distances":
            still[name] = ours[name]
        for name in FACTS.names or ():
            if name.endswith("_before"):
                still[name] = still[name.removesuffix("_before")] = ours[name]
        return Transitions(still, reader, reader)

    def held(self, item: str) -> NDArray[np.int16]:
        """How many of an item Link has, or which grade."""
        return self.inventory[:, _look_up(item, _ITEM_INDEX, "item")]

    def held_before(self, item: str) -> NDArray[np.int16]:
        return self.held(item) - self.gained(item)

    def gained(self, item: str) -> NDArray[np.int16]:
        """How far an item's value rose. It is negative where some were used."""
        return self.change[:, _look_up(item, _ITEM_INDEX, "item")]

    def is_any(self, fact: str, *names: str) -> Mask:
        """Whether the `kind`, `direction`, `objective` or `ending` is one of these: `is_any("ending", "death")`."""
        _look_up(fact, dict.fromkeys(NAMED, 0), "fact with names")
        return np.isin(getattr(self, fact), _numbers(names, fact))

    @property
    def is_move(self) -> Mask:
        return self.kind == Kind.MOVE.value

    @property
    def is_swing(self) -> Mask:
        return self.kind == Kind.SWORD.value

    @property
    def same_room(self) -> Mask:
        return (self.place == self.place_before) & ~self.came_round

    @property
    def hurt(self) -> Mask:
        return self.damage > 0

    @property
    def health_ratio_before(self) -> NDArray[np.float64]:
        return self.health_before / self.max_health_before

    @property
    def level(self) -> NDArray[np.int32]:
        return self.place >> LEVEL_SHIFT

    @property
    def room(self) -> NDArray[np.int32]:
        return self.place & CAVE_BIT - 1

    @property
    def in_cave(self) -> Mask:
        """Cellars count as caves."""
        return self.place & CAVE_BIT != 0

    @property
    def terminated(self) -> Mask:
        return is_terminated(self.ending)

    @property
    def truncated(self) -> Mask:
        return is_truncated(self.ending)


def _require_kept(addresses: Addresses) -> None:
    """A whole row may be read, with its zeros. Any other address must be one that traces hold."""
    if isinstance(addresses, slice):
        start, stop = addresses.start or 0, RAM_SIZE if addresses.stop is None else addresses.stop
        if (start, stop) == (0, RAM_SIZE):
            return
        wanted = (
            np.arange(start, min(stop, max(start, RAM_SIZE) + 1), addresses.step) if stop >= 0 else np.array([stop])
        )
    else:
        wanted = np.ravel(addresses)
    lacking = (wanted < 0) | (wanted >= RAM_SIZE) | ((wanted >= UNPUBLISHED_START) & (wanted < UNPUBLISHED_END))
    if lacking.any():
        raise InputError(
            f"Traces do not hold address {wanted[lacking][0]:#x}. They hold 0x0 to {UNPUBLISHED_START - 1:#x} and "
            f"{UNPUBLISHED_END:#x} to {RAM_SIZE - 1:#x}: the rest of work RAM and all of cartridge RAM copy the ROM."
        )


def _look_up(name: str, valid: Mapping[str, int | IntEnum], what: str) -> int:
    if name not in valid:
        raise InputError(f"There is no {what} {name!r}. {nearest(name, valid)}")
    return valid[name]


def _numbers(values: ArrayLike, fact: str) -> NDArray[np.int64]:
    """Names or numbers, as numbers."""
    array, valid = np.asarray(values), NAMED[fact]
    if array.dtype.kind in "iu":
        if not np.isin(array, list(valid.values())).all():
            raise InputError(f"A {fact} is a name, or a number from 0 to {max(valid.values()):d}.")
        return array
    names, indices = np.unique(array.astype(str), return_inverse=True)
    return np.array([_look_up(str(name).upper().replace("-", "_"), valid, fact) for name in names], np.int64)[indices]


def _assign(records: NDArray[Any], facts: Mapping[str, Any]) -> None:
    """Set the facts given, and those that they imply."""
    for name, values in facts.items():
        _look_up(name, dict.fromkeys(FACTS.names or (), 0), "fact")
        if isinstance(values, Mapping):
            for part, value in values.items():
                records[name][:, _look_up(part, _PARTS, "item or weapon")] = value
        elif np.shape(values)[:1] not in ((), (len(records),)):
            raise InputError(f"There are {len(records)} steps, but {len(values)} values of `{name}`.")
        elif name in ("distance", "distance_before"):  # None and nan mean off the map
            records[name] = np.nan_to_num(np.asarray(values, float), nan=NO_DISTANCE)
        else:
            records[name] = _numbers(values, name) if name in NAMED else values
    implied: dict[str, Any] = {}
    if "on_route" in facts:
        implied["has_route"] = True
    if "hits" in facts:
        implied["hit"] = records["hits"].any(axis=1)
    if "change" in facts:
        implied["inventory_changed"] = records["change"].any(axis=1)
        implied["inventory"] = implied["collected"] = np.maximum(records["change"], 0)
    if "distance" in facts and "distance_before" in facts:
        held = np.maximum(records["distance_before"], 0)
        implied["has_distances"], implied["held_distance_before"] = True, held
        implied["held_distance"] = np.where(records["distance"] == NO_DISTANCE, held, records["distance"])
        implied["covered"] = held - implied["held_distance"]
    for name in implied.keys() - facts.keys():
        records[name] = implied[name]
