"""The best state found for each cell, and which to go on from next (Go-Explore; Ecoffet et al., 2021)."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from random import Random
from typing import Any, NamedTuple

from replay.env.states import State

_PATIENCE = 16  # tries, after which a region's weight falls fast


class Cell(NamedTuple):
    """States in one cell count as alike. Regions are drawn first, so one with many spots starves no other."""

    region: Hashable
    spot: Hashable
    priority: float = (
        1.0  # of the region: it decides which is tried first, and eight times as much earns twice the tries
    )


@dataclass(eq=False, slots=True)
class Entry:
    state: State
    score: float
    notes: Any = None  # whatever else the search knows of the way here
    tries: int = 0


@dataclass(eq=False, slots=True)
class _Region:
    priority: float
    entries: dict[Hashable, Entry] = field(default_factory=dict)
    tries: int = 0

    @property
    def weight(self) -> float:
        return self.priority / (1 + self.tries / _PATIENCE) ** 2


class Archive:
    """It holds at most `capacity` states, of about 45 KB each. Threads must take turns with it."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._regions: dict[Hashable, _Region] = {}
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Entry]:
        return (entry for region in self._regions.values() for entry in region.entries.values())

    def offer(self, cell: Cell, entry: Entry) -> bool:
        """Keep the entry if its cell is new, or if it scores more than the one there."""
        if (region := self._regions.get(cell.region)) is None:
            region = self._regions[cell.region] = _Region(cell.priority)
        held = region.entries.get(cell.spot)
        if held and held.score >= entry.score:
            return False
        region.entries[cell.spot] = entry
        self._size += held is None
        if self._size > self.capacity:
            self._make_room()
        return True

    def draw(self, random: Random, is_wanted: Callable[[Any], bool] | None = None) -> Entry:
        """From a region of high priority or few tries: the better of two entries that have been tried little.

        `is_wanted` narrows the choice to some regions, unless those are empty.
        """
        held = {name: region for name, region in self._regions.items() if region.entries}
        regions = [held[name] for name in held if is_wanted and is_wanted(name)] or list(held.values())
        (region,) = random.choices(regions, [each.weight for each in regions])
        entries = list(region.entries.values())
        rivals = random.choices(entries, [1 / (1 + each.tries) for each in entries], k=2)
        entry = max(rivals, key=lambda each: each.score)
        region.tries += 1
        entry.tries += 1
        return entry

    def draw_from(self, name: Hashable, merit: Callable[[Entry], float]) -> Entry | None:
        """The entry of one region that has most merit."""
        region = self._regions.get(name)
        if entry := max(region.entries.values() if region else (), key=merit, default=None):
            entry.tries += 1
        return entry

    def best(self, region: Hashable, count: int) -> list[Entry]:
        entries = self._regions[region].entries.values() if region in self._regions else ()
        return nlargest(count, entries, key=lambda entry: entry.score)

    def forget(self, is_done_with: Callable[[Any], bool]) -> None:
        """Drop some regions."""
        for name in [*filter(is_done_with, self._regions)]:
            self._size -= len(self._regions.pop(name).entries)

    def _make_room(self) -> None:
        """Entries that have been tried often go first, from regions that have many for how often they are drawn."""
        worth = []
        for region in self._regions.values():
            share = region.weight**0.1
            ranked = sorted(region.entries.items(), key=lambda item: (item[1].tries, -item[1].score))
            worth += [(share / rank, region, spot) for rank, (spot, _) in enumerate(ranked, start=1)]
        worth.sort(key=lambda each: each[0], reverse=True)
        self._size = self.capacity - self.capacity // 8  # many at once, since this looks at them all
        for _, region, spot in worth[self._size :]:
            del region.entries[spot]
