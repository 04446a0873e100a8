"""Reads a run's metrics for the usual ways in which a reward goes wrong."""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from training.runs.metrics import RECENT_EPISODES, STALLED_FIGHTS, TERM, USES, WEAPONS, Metrics, settled_rate

_POINTS: Final = 40
_FALL: Final = 0.25  # of the wins, or of the best progress: more than the luck of a hundred episodes
_LEAST_PROGRESS: Final = 0.2  # below which a fall is no more than a leg or two
_STALLED: Final = 0.05  # the most that progress may have grown in the second half, as a share of itself
_FEW: Final = 0.1  # of the wins, or of the first uses of a weapon
_MANY: Final = 0.3  # of the episodes


class Diagnosis(NamedTuple):
    kind: str
    message: str
    term: str | None = None  # to blame
    remedy: str = "tune"  # `hunt`, `tune`, or `best` for the best checkpoint


class _Curves:
    """Rates over a hundred episodes or more, from where that many have ended."""

    def __init__(self, metrics: Metrics, measure: str) -> None:
        self._metrics, self.measure = metrics, measure
        first = int(np.searchsorted(np.cumsum(metrics["episodes"]), RECENT_EPISODES))
        self._updates = np.linspace(first, len(metrics["steps"]) - 1, _POINTS).astype(int)
        self.steps = metrics["steps"][self._updates]
        self.wins, self.progress = self["wins"], self[measure]
        # A potential's sum tells only where the episode began and ended.
        names = [name.removeprefix(TERM) for name in metrics if name.startswith(TERM)]
        self.paid = {name: self[TERM + name] for name in names if not name.startswith("shaping-")}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._metrics:  # an earlier release did not keep it
            return np.zeros(_POINTS)
        return settled_rate(self._metrics, name, share=1 / _POINTS)[self._updates]

    def how_far(self, point: int) -> str:
        value = self.progress[point]
        return f"{value:.1f} finds" if self.measure == "found" else f"{value:.0%} of the route"

    @property
    def has_stalled(self) -> bool:
        return self.wins[-1] < _FEW and self.progress[-1] <= (1 + _STALLED) * self.progress[_POINTS // 2]


def diagnose(metrics: Metrics, measure_of_progress: str) -> list[Diagnosis] | None:
    """None if too few episodes have ended to tell. These are signs, which only a controlled comparison confirms."""
    if metrics["episodes"].sum() < 3 * RECENT_EPISODES:
        return None
    curves = _Curves(metrics, measure_of_progress)
    return [found for check in _CHECKS if (found := check(curves))]


def _return_without_progress(curves: _Curves) -> Diagnosis | None:
    peak = int(curves.progress.argmax())
    rises = {name: paid[-1] - paid[peak] for name, paid in curves.paid.items()}
    has_fallen = curves.progress[-1] < (1 - _FALL) * curves.progress[peak] and curves.progress[peak] > _LEAST_PROGRESS
    was_counted = any(paid[peak] for paid in curves.paid.values())  # a run of format 1 kept no terms
    if not (has_fallen and was_counted) or sum(rises.values()) <= 0:
        return None
    term = max(rises, key=rises.__getitem__)
    before, after = curves.paid[term][[peak, -1]]
    message = (
        f"Since step {curves.steps[peak]:,.0f} its return has risen by {sum(rises.values()):.3g} an episode, while it "
        f"fell back from {curves.how_far(peak)} to {curves.how_far(-1)}. "
        f"{term} rose most, from {before:+.3g} to {after:+.3g}."
    )
    return Diagnosis("return-without-progress", message, term, "hunt" if after > 0 else "tune")


def _collapse(curves: _Curves) -> Diagnosis | None:
    peak = int(curves.wins.argmax())
    if curves.wins[peak] - curves.wins[-1] < _FALL:
        return None
    message = f"Its wins fell from {curves.wins[peak]:.0%} at step {curves.steps[peak]:,.0f} to {curves.wins[-1]:.0%}."
    return Diagnosis("collapse", message, remedy="best")


def _abandoned_weapon(curves: _Curves) -> Diagnosis | None:
    stalled, uses = curves[STALLED_FIGHTS][-1], {name: curves[USES + name] for name in WEAPONS}
    dropped = [name for name, used in uses.items() if used[0] >= 1 and used[-1] < _FEW * used[0]]
    if stalled < _MANY or not dropped:
        return None
    counts = " and ".join(
        f"its {name} ({uses[name][0]:.2g} uses an episode, now {uses[name][-1]:.2g})" for name in dropped
    )
    return Diagnosis("abandoned-action", f"It gave up {counts}, and {stalled:.0%} of its episodes run out in a fight.")


def _crushing_penalty(curves: _Curves) -> Diagnosis | None:
    """By the end an agent may have learnt to do nothing, so the first episodes count too."""
    if not (curves.has_stalled and curves.paid):
        return None
    _, point, term = min((paid[point], point, name) for name, paid in curves.paid.items() for point in (0, -1))
    cost, earned = -curves.paid[term][point], sum(max(paid[point], 0) for paid in curves.paid.values())
    if cost <= earned:
        return None
    message = (
        f"It has stalled at {curves.how_far(-1)}. In its {'latest' if point else 'first'} episodes {term} cost "
        f"{cost:.3g} each, more than the {earned:.3g} that all rewards paid."
    )
    return Diagnosis("crushing-penalty", message, term)


_CHECKS: list[Callable[[_Curves], Diagnosis | None]] = [
    _return_without_progress,
    _collapse,
    _abandoned_weapon,
    _crushing_penalty,
]
