"""Whether stripping teaches cowardice: the one finding that needs trained agents."""

from collections.abc import Iterable
from itertools import product
from typing import Final

from rewards.analysis.findings.finding import Result, too_little
from training.runs.folder import Run
from training.runs.identity import Flat
from training.runs.intervals import FEWEST_SEEDS, estimate_difference
from training.runs.pools import Pool, pool_runs

# Each sign of a timid agent, and the way that it moves.
_SIGNS: Final = {
    "hits": ("hits", -1),
    "enemy_distance": ("tiles to enemy", 1),
    "idle_steps": ("share of idle steps", 1),
}


def judge_cowardice(runs: Iterable[Run], game: str) -> Result | None:
    """Trained runs with `strip`, against runs with `keep` that differ in nothing else. None if none was tried."""
    runs = [run for run in runs if run.settings.game == game]
    pairs = []
    for task, pools in pool_runs(run for run in runs if _rule(run) in ("strip", "keep")).items():
        usable = [pool for pool in pools if pool.trained and not pool.repeats and pool.sample("hits")]
        pairs += [(task.evaluated, *pair) for pair in product(usable, usable) if _is_controlled(*pair)]
    if pairs:
        # Chosen before any result is seen, since each further pair would be a further chance of a false alarm.
        return _judge(*max(pairs, key=lambda pair: (pair[0], len(pair[1].members) + len(pair[2].members))))
    stripping = {run.settings.scheme_name for run in runs if _rule(run) == "strip"}
    if any(run.settings.scheme_name in stripping and _rule(run) != "strip" for run in runs):
        return too_little(f"{FEWEST_SEEDS} seeds each of damage.rule=strip and keep, alike in all else", 0)
    return None


def _rule(run: Run) -> str | None:
    return run.settings.scheme.get("damage", {}).get("rule")


def _is_controlled(stripping: Pool, keeping: Pool) -> bool:
    return (
        (stripping.content["damage.rule"], keeping.content["damage.rule"]) == ("strip", "keep")
        and _apart_from_damage(stripping) == _apart_from_damage(keeping)
        and stripping.can_be_tested_against(keeping)
    )


def _apart_from_damage(pool: Pool) -> Flat:
    return {key: value for key, value in pool.content.items() if not key.startswith("damage.")}


def _judge(evaluated: bool, stripping: Pool, keeping: Pool) -> Result:
    values: dict[str, list[float | None]] = {}
    parts, timid = [], False
    for name, (label, sign) in _SIGNS.items():
        ours, theirs = stripping.sample(name), keeping.sample(name)
        if not (ours and theirs):  # a seed met no enemy
            parts.append(f"{label} -")
            values[name] = [None] * 3
            continue
        change = estimate_difference(ours, theirs, chances=len(_SIGNS))
        timid |= not change.includes_zero() and sign * (change.value or 0) > 0
        parts.append(f"{label} {change.value:+.2g} ({change.low:+.2g} to {change.high:+.2g})")
        values[name] = [change.value, change.low, change.high]
    members, settings = stripping.members + keeping.members, stripping.settings
    episodes = f"{sum(each.final.episodes for each in members):,} {'unseen' if evaluated else 'last training'} episodes"
    figure = (
        f"{len(stripping.members)} {settings.scheme_name} runs of {settings.scenario_name} with stripping, "
        f"less {len(keeping.members)} without, in {episodes}: {', '.join(parts)}"
    )
    return Result(figure, sum(each.steps for each in members), timid, values)
