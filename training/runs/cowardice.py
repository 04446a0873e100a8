"""Whether stripping teaches cowardice: the one finding that needs trained agents."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from rewards.analysis.findings.finding import Result
from training.runs.comparison import FEWEST_SEEDS, FINAL_SHARE, estimate
from training.runs.folder import Run
from training.runs.metrics import latest_rate

# Each sign of a timid agent, and the way that it moves.
_SIGNS = {"hits": ("hits", -1), "enemy_distance": ("tiles to enemy", 1), "idle_steps": ("share of idle steps", 1)}


def judge_cowardice(runs: Iterable[Run], game: str) -> Result | None:
    """Finished runs of one scheme as it stands, with `strip`, against the same with another damage rule."""
    sides: dict[tuple[object, ...], tuple[list[Run], list[Run]]] = defaultdict(lambda: ([], []))
    for run in runs:
        settings = run.settings
        if settings.game == game and run.finished:
            strips = settings.scheme.get("damage", {}).get("rule") == "strip"
            if not (strips and settings.changes):
                sides[settings.scheme_name, settings.scenario_name, settings.steps][strips].append(run)
    for (scheme, *_), (keeping, stripping) in sides.items():
        if min(len(keeping), len(stripping)) < FEWEST_SEEDS:
            continue
        metrics = [[run.metrics() for run in side] for side in (stripping, keeping)]
        parts, values, timid = [], {}, False
        for name, (label, sign) in _SIGNS.items():
            rates = [np.array([latest_rate(each, name, FINAL_SHARE) or 0.0 for each in side]) for side in metrics]
            change = estimate(*rates)
            timid |= min(sign * (change.low or 0), sign * (change.high or 0)) > 0
            parts.append(f"{label} {change.value:+.2g} ({change.low:+.2g} to {change.high:+.2g})")
            values[name] = [change.value, change.low, change.high]
        figure = f"{len(stripping)} {scheme} runs with stripping, less {len(keeping)} without: {', '.join(parts)}"
        return Result(figure, int(sum(each["steps"][-1] for side in metrics for each in side)), timid, values)
    return None
