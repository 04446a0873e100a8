"""Typical situations in which terms meet, scored by the real terms. It needs no trace."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from replay.transitions import Transitions
from rewards.scoring.scheme import Scheme

_HURT = {"damage": 0.5}
_KILL = {"kind": "SWORD", "moved": False, "enemies": 1, "hits": {"sword": 1}, "kills": {"sword": 1}}
_KILL |= {"hit_points": {"sword": 1}}
_CLOSER = {"distance_before": 10, "distance": 9}
_NEW_ROOM = {"place_before": 0x273, "place": 0x263, "on_route": True}
_BOMB = {"kind": "BOMBS", "moved": False, "change": {"bombs": -1}}

WORST_CASE = "wall, danger, damage*"
SITUATIONS: dict[str, dict[str, Any]] = {
    "a step closer": _CLOSER,
    "closer, into danger": _CLOSER | {"exposure_change": 1},
    "away, to safety": {"distance_before": 9, "distance": 10, "exposure_change": -1},
    "half a heart lost": _HURT,
    "two hearts lost": {"damage": 2},
    "a kill": _KILL,
    "a kill with damage": _KILL | _HURT,
    "the sword with damage": _HURT | {"change": {"sword": 1}},
    "a key with damage": _HURT | {"change": {"keys": 1}},
    "a heart at low health": {"health_before": 0.5, "health": 1.5, "healing": 1},
    "new room with an item": _NEW_ROOM | {"change": {"keys": 1}},
    "key used, new room": _NEW_ROOM | {"change": {"keys": -1}},
    "bombs, a step closer": _CLOSER | {"change": {"bombs": 4}},
    "a bomb that hits": _BOMB | {"hits": {"bomb": 1}, "hit_points": {"bomb": 2}},
    "a bomb wasted": _BOMB,
    WORST_CASE: _HURT | {"moved": False, "exposure_change": 1},
}
# The parts of the worst case that its damage bars, each as a step on which its term does fire.
_BARRED: dict[str, dict[str, Any]] = {
    "penalty-wall-collision": {"moved": False},
    "penalty-move-danger": {"exposure_change": 1},
}


class Payout(NamedTuple):
    """Without the potentials."""

    raw: float
    stripped: float
    reward: float  # after the clamp
    barred: float = 0.0  # in the worst case: what its wall and danger terms would add, if they could fire with damage


def interference(schemes: Sequence[Scheme]) -> dict[str, dict[str, Payout]]:
    """Each situation's outcome under each scheme."""
    steps = Transitions.from_facts(SITUATIONS.values())
    table: dict[str, dict[str, Payout]] = {situation: {} for situation in SITUATIONS}
    for scheme in schemes:
        scores = scheme.score(steps)
        rows, terms, raw, _ = scores.payments
        raws = np.bincount(rows, raw * ~scheme.is_potential[terms], len(steps))
        for situation, values in zip(SITUATIONS, np.round([raws, scores.unclamped, scores.clamped], 9).T, strict=True):
            table[situation][scheme.name] = Payout(*values.tolist())
        apart = scheme.score(Transitions.from_facts(_BARRED.values())).raw
        barred = sum(apart[name][row] for row, name in enumerate(_BARRED))
        table[WORST_CASE][scheme.name] = table[WORST_CASE][scheme.name]._replace(barred=round(float(barred), 9))
    return table


def footnote(worst_cases: Mapping[str, Payout]) -> str:
    """On the worst case, given its payout under each scheme."""
    schemes: dict[str, list[str]] = {}  # by the sum of all three
    for name, payout in worst_cases.items():
        if payout.barred:
            schemes.setdefault(f"{payout.raw + payout.barred:.3g}", []).append(name)
    if not schemes:
        return "* No scheme here has a wall or danger term."
    sums = " or ".join(f"{total} ({', '.join(names)})" for total, names in schemes.items())
    return f"* Impossible as {sums}: a step with damage gets no wall or danger term."
