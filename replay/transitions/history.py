"""An episode's past, as a saved state carries it, and as `Transitions.seen` counts it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from data.errors import InputError

Counts = NDArray[np.int32]
Hashes = NDArray[np.int64]


@dataclass
class Sightings:
    """How often an episode's states, up to a step, had each key that one call of `seen` was given."""

    step: int = -1
    counts: dict[int, int] = field(default_factory=dict)

    def copy(self) -> Sightings:
        return Sightings(self.step, self.counts.copy())


@dataclass(eq=False)
class History:
    """It is filled in when the rows before it are tracked and scored, so that saving never cuts a batch short."""

    record: bytes = b""
    ram: NDArray[np.uint8] | None = None
    sightings: dict[Hashable, Sightings] = field(default_factory=dict)  # by call of `seen`

    def read(self, record: NDArray[np.uint8], ram: NDArray[np.uint8]) -> None:
        self.record, self.ram = record.tobytes(), ram.copy()

    def write(self, record: NDArray[np.uint8], ram: NDArray[np.uint8]) -> None:
        if self.ram is None:
            raise ValueError("A state can be restored elsewhere only once the steps before it have been taken.")
        record.data[:], ram[:] = self.record, self.ram


class Mark(NamedTuple):
    """Before this row of a batch, an environment's history was saved, or else restored."""

    row: int
    env_index: int
    history: History
    restores: bool


class Recall:
    """Counts a batch's states into the episodes' sightings, once for each call of `seen`."""

    def __init__(
        self, sightings: list[dict[Hashable, Sightings]], marks: Sequence[Mark] = (), rows: ArrayLike = ()
    ) -> None:
        """`rows` are those of the steps."""
        self._sightings, self._marks, self._rows = sightings, marks, rows
        self.answers: dict[Hashable, list[Counts]] = {}  # by term, for each of its calls

    def count(self, call: Hashable, envs: Counts, steps: Counts, keys: Hashes, first_keys: Hashes) -> Counts:
        """`first_keys` are those of the state before each step 1."""
        current = [each.setdefault(call, Sightings()) for each in self._sightings]
        firsts, answers, start = iter(first_keys.tolist()), [], 0
        entries = list(zip(envs.tolist(), steps.tolist(), keys.tolist(), strict=True))
        for mark in [*self._marks, None]:
            stop = int(np.searchsorted(self._rows, mark.row)) if mark else len(entries)
            for env, step, key in entries[start:stop]:
                so_far = current[env]
                if step == 1:
                    so_far.counts = {next(firsts): 1}
                elif step != so_far.step + 1:
                    raise InputError(
                        f"`seen` missed the steps before step {step}. Score every batch of an episode in turn, "
                        "and restore a state only under the terms that it was saved under."
                    )
                times = so_far.counts.get(key, 0)
                so_far.counts[key], so_far.step = times + 1, step
                answers.append(times)
            start = stop
            if mark and mark.restores:
                saved = mark.history.sightings.get(call, Sightings())
                current[mark.env_index] = self._sightings[mark.env_index][call] = saved.copy()
            elif mark:
                mark.history.sightings[call] = current[mark.env_index].copy()
        return np.array(answers, np.int32)


def hash_keys(keys: Sequence[ArrayLike], steps: int) -> Hashes:
    """One number for each step's keys."""
    hashes = np.zeros(steps, np.uint64)
    for key in map(np.asarray, keys):
        if key.dtype.kind not in "biuf" or key.shape[:1] not in ((), (steps,)):
            raise InputError("Each key of `seen` must be an array of numbers with an entry per step, like steps.room.")
        bits = (key.astype(np.float64) + 0.0).view(np.uint64) if key.dtype.kind == "f" else key.astype(np.uint64)
        for column in bits.reshape(steps, -1).T if key.ndim else [bits]:
            for multiplier in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
                hashes = (hashes ^ column) * np.uint64(multiplier) + np.uint64(1)
                hashes ^= hashes >> np.uint64(29)
    return hashes.view(np.int64)
