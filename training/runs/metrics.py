"""What a run measures at each update, and the rates that follow from it."""

from collections.abc import Mapping
from typing import Final

import numpy as np
from numpy.typing import NDArray

Metrics = dict[str, NDArray[np.float64]]

# Sums over the episodes that ended during the update. Those that began at a saved state never count.
EPISODE_SUMS: Final = {
    "episodes": int,
    "wins": int,
    "deaths": int,
    "progress": float,  # the share of the route behind Link at the end; with no route, of the episodes won
    "found": int,  # with no route: places, lasting items and opened ways
    "episode_steps": int,
    "hits": int,
    "kills": int,
    "hearts_lost": float,
    "hearts_healed": float,
    "enemy_steps": int,  # steps with an enemy in the room
    "enemy_distance": float,  # tiles to the nearest one, over those steps
    "idle_steps": int,
}
RETURN: Final = "return/"  # and a category's name: one more such sum for each
TERM: Final = "term/"  # the same for each term
USES: Final = "uses/"  # the same for each of WEAPONS: the steps that used it
WEAPONS: Final = ("sword", "bombs", "item")
STALLED_FIGHTS: Final = "stalled/fights"  # the episodes that were cut off while enemies were the objective
ENDING: Final = "ending/"  # and CAUSE/PLACE: a count of episodes, from the first update that has one
ALSO: Final = "also/"  # and SCENARIO/episodes or SCENARIO/wins: those sums, for each of the run's other scenarios
PHASE: Final = "seconds/"  # and one of PHASES: the time that it took in this update
PHASES: Final = ("playing", "preparing", "learning")
COLUMNS: Final = {"steps": int, "seconds": float, "furthest_leg": int, **EPISODE_SUMS}

# Sums whose rate is not per episode.
DIVIDED_BY: Final = {"enemy_distance": "enemy_steps", "idle_steps": "episode_steps"}
RECENT_EPISODES: Final = 100


def recent_rate(metrics: Metrics, name: str, share: float = 0.0) -> NDArray[np.float64]:
    """At each update, a sum's rate over the last hundred episodes, or over `share` of the run if that is longer.

    It is NaN until an episode has ended.
    """
    per = DIVIDED_BY.get(name, "episodes")
    episodes, totals, counts = (np.concatenate([[0], np.cumsum(metrics[key])]) for key in ("episodes", name, per))
    ends = np.arange(1, len(episodes))
    starts = np.searchsorted(episodes, episodes[ends] - RECENT_EPISODES, side="right") - 1
    starts = np.minimum(starts, ends - int(share * len(ends))).clip(min=0)
    with np.errstate(invalid="ignore"):
        return (totals[ends] - totals[starts]) / (counts[ends] - counts[starts])


def phase_shares(metrics: Metrics) -> dict[str, float]:
    """Of the time that updates took, since they were first timed."""
    seconds = {phase: float(np.nansum(metrics.get(PHASE + phase, 0.0))) for phase in PHASES}
    return {phase: each / sum(seconds.values()) for phase, each in seconds.items() if each}


def latest_of_others(metrics: Metrics) -> dict[str, tuple[int, int]]:
    """The wins and episodes of each of the run's other scenarios, over its last tenth."""
    first, won = (
        len(metrics["steps"]) * 9 // 10,
        [name for name in metrics if name.startswith(ALSO) and name.endswith("/wins")],
    )
    names = sorted(name.removeprefix(ALSO).removesuffix("/wins") for name in won)
    return {
        name: (int(metrics[f"{ALSO}{name}/wins"][first:].sum()), int(metrics[f"{ALSO}{name}/episodes"][first:].sum()))
        for name in names
    }


def tail(metrics: Metrics, updates: int) -> Metrics:
    """The last updates, after enough earlier ones to give their recent rates. A long run then costs no more to show."""
    episodes, earlier = metrics["episodes"], RECENT_EPISODES
    stop = len(episodes) - updates
    while earlier < stop and episodes[stop - earlier : stop].sum() < RECENT_EPISODES:
        earlier *= 2
    return {name: column[max(stop - earlier, 0) :] for name, column in metrics.items()}


def latest_rate(metrics: Metrics, name: str, share: float = 0.0) -> float | None:
    needed = {key: metrics[key] for key in ("episodes", name, DIVIDED_BY.get(name, name))}
    rates = recent_rate(needed if share else tail(needed, 1), name, share)
    return float(rates[-1]) if len(rates) and np.isfinite(rates[-1]) else None


def recent_episodes(metrics: Metrics) -> int:
    """How many episodes the latest rates rest on."""
    so_far = np.cumsum(tail({"episodes": metrics["episodes"]}, 1)["episodes"][::-1])
    return int(so_far[min(int(np.searchsorted(so_far, RECENT_EPISODES)), len(so_far) - 1)]) if len(so_far) else 0


def settled_rate(metrics: Metrics, name: str, share: float = 0.0) -> NDArray[np.float64]:
    """`recent_rate`, but NaN until a hundred episodes have ended: the first few to end are the lucky or the dead."""
    return np.where(np.cumsum(metrics["episodes"]) >= RECENT_EPISODES, recent_rate(metrics, name, share), np.nan)


def rates(metrics: Metrics) -> Metrics:
    """Every figure as a curve to plot: episodes' sums as recent rates, and the rest as they are."""
    return {
        name: settled_rate(metrics, name)
        if name in EPISODE_SUMS or name.startswith((RETURN, TERM, USES, STALLED_FIGHTS))
        else column
        for name, column in metrics.items()
        if name not in ("steps", "seconds", "episodes", "enemy_steps") and not name.startswith(ENDING)
    }


class MetricsLog:
    """Adds an update's row without copying the rows before it."""

    def __init__(self, metrics: Metrics) -> None:
        self._columns, self._updates = dict(metrics), len(metrics["steps"])

    def append(self, row: Mapping[str, float]) -> Metrics:
        """All the rows so far, which later calls leave as they are. A figure that a row lacks is zero."""
        for name in [*self._columns, *row]:
            column = self._columns.get(name, np.zeros(0))
            if len(column) <= self._updates:
                column = self._columns[name] = np.pad(column, (0, 2 * self._updates + 1 - len(column)))
            column[self._updates] = row.get(name, 0)
        self._updates += 1
        return {name: column[: self._updates] for name, column in self._columns.items()}
