"""Counts the distinct edges of the graph of situations, in bounded memory."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled

MOST_EDGES = 1_500_000  # keeps an audit under 1 GB
NO_TERM: Final = -1

# One action from one situation to another, with the sum of its rewards. It stands for the first of its steps that a
# term paid for: `term` paid most there, and `trace`, `episode` and `step` say where that was.
EDGE: Final = np.dtype(
    [(name, "i8") for name in ("key", "source", "target", "count")]
    + [("reward", "f8"), ("episode", "i8"), ("trace", "i4"), ("step", "i4"), ("term", "i4")],
    align=True,
)
Edges = NDArray[Any]

_EMPTY: Final = -1


class EdgeTable:
    """A hash table by `key`. Whenever it is a quarter past MOST_EDGES, it drops the rarest."""

    def __init__(self) -> None:
        self.overflowed = False
        self._reset(capacity=4096)

    def _reset(self, capacity: int) -> None:
        self._edges, self._count = np.empty(capacity, EDGE), 0
        self._slots = np.full(2 << (capacity - 1).bit_length(), _EMPTY, np.int32)

    @property
    def edges(self) -> Edges:
        """In the order first seen."""
        return self._edges[: self._count]

    def add(self, more: Edges) -> None:
        while len(more):
            taken, self._count = _insert(more, self._edges, self._count, self._slots)
            if len(more := more[taken:]):
                self._make_room()

    def _make_room(self) -> None:
        kept, limit = self.edges, MOST_EDGES + MOST_EDGES // 4
        if len(kept) >= limit:
            self.overflowed = True
            kept = kept.take(np.sort(np.argsort(-kept["count"], kind="stable")[:MOST_EDGES]))
        self._reset(min(4 * len(kept), limit))
        self.add(kept)


@compiled
def _insert(more: Edges, edges: Edges, count: int, slots: NDArray[np.int32]) -> tuple[int, int]:
    """Returns how many there was room for, and how many edges there then are."""
    for index in range(len(more)):
        new = more[index]
        slot = (new.key ^ new.key >> 32) & len(slots) - 1
        while slots[slot] != _EMPTY and edges[slots[slot]].key != new.key:
            slot = slot + 1 & len(slots) - 1
        if slots[slot] == _EMPTY:
            if count == len(edges):
                return index, count
            slots[slot], edges[count] = count, new
            count += 1
            continue
        edge = edges[slots[slot]]
        edge.count += new.count
        edge.reward += new.reward
        if edge.term == NO_TERM and new.term != NO_TERM:
            edge.term, edge.trace, edge.episode, edge.step = new.term, new.trace, new.episode, new.step
    return len(more), count
