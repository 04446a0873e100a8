"""The numbers behind a report's pictures: where in each room reward is paid, and when in an episode."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from data.rows import GRID_COLUMNS, GRID_ROWS
from replay.transitions import read_transitions
from replay.zelda.world.rooms import GRID_SIZE, grid_points
from rewards.analysis.rescoring import Rescoring
from rewards.analysis.survey import Batch
from rewards.scoring.scores import Reals

LONGEST_TIMELINE = 5000


class RoomRewards:
    """A collector of the steps that began on each grid point of each room, and their reward without the potentials."""

    def __init__(self) -> None:
        self.sums: dict[int, NDArray[Any]] = {}  # by place: (2, rows, columns)

    def add(self, batch: Batch) -> None:
        steps = batch.steps
        point = grid_points(steps.x_before, steps.y_before)
        places, room = np.unique(steps.place_before, return_inverse=True)
        sums = [
            np.bincount(room * GRID_SIZE + point, each, len(places) * GRID_SIZE)
            for each in (None, batch.scores.clamped)
        ]
        by_room = np.reshape(sums, (2, len(places), GRID_ROWS, GRID_COLUMNS)).swapaxes(0, 1)
        self._add(dict(zip(places.tolist(), by_room, strict=True)))

    def merge(self, later: Self) -> None:
        self._add(later.sums)

    def _add(self, more: dict[int, NDArray[Any]]) -> None:
        for place, sums in more.items():
            self.sums[place] = self.sums.get(place, 0) + sums

    def means(self, most: int) -> dict[int, Reals]:
        """The mean reward on each point of the most visited rooms: nan where Link never stood."""
        busiest = sorted(self.sums, key=lambda place: -self.sums[place][0].sum())[:most]
        with np.errstate(invalid="ignore"):
            return {place: self.sums[place][1] / self.sums[place][0] for place in sorted(busiest)}


class Timeline(NamedTuple):
    title: str
    rewards: dict[str, Reals]  # by scheme
    events: dict[str, NDArray[np.intp]]  # the steps of each kind


def timeline(rescoring: Rescoring, shown: int) -> Timeline:
    """The first win, or else the first episode, under the first `shown` schemes."""
    episode = rescoring.episodes[rescoring.won.argmax()]
    trace = rescoring.traces[episode["trace"]]
    index = int(np.flatnonzero(trace.episodes.number == episode["episode"])[0])
    start, stop = trace.episodes.bounds[index : index + 2].tolist()
    batches = list(read_transitions(trace, start, min(stop, start + LONGEST_TIMELINE + 1)))
    schemes = [totals.scheme for totals in rescoring.schemes[:shown]]
    flags = [(~steps.same_room, steps.hit, steps.hurt, (steps.change > 0).any(axis=1)) for steps in batches]
    events = (1 + np.flatnonzero(each) for each in np.concatenate(flags, axis=1))
    return Timeline(
        f"{trace.name}, episode {episode['episode']}",
        {scheme.name: np.concatenate([scheme.score(steps).total for steps in batches]) for scheme in schemes},
        dict(zip(("room", "hit", "damage", "item"), events, strict=True)),
    )
