"""Compares runs by what their agents achieve, never by their own returns."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Final

import numpy as np

from data.documents import convert
from replay.zelda.ram.state import place_name
from replay.zelda.tasks.scenario import Leg
from training.runs.folder import POLICY, Run
from training.runs.identity import differing_keys, scenario_content, tell_apart
from training.runs.intervals import Estimate, estimate, estimate_difference
from training.runs.metrics import RETURN, latest_of_others
from training.runs.pools import Pool, Task, pool_runs, unhashed_terms

MEASURES: Final = ("wins", "progress", "steps_to_half", "found")
FIGHTING: Final = ("hits", "kills", "hearts_lost", "hearts_healed", "enemy_distance", "idle_steps")
CURVE_POINTS: Final = 60


@dataclass(frozen=True)
class Curve:
    """Interquartile means over seeds, along the run. They are None until each seed has ended a hundred episodes."""

    steps: list[float]
    wins: list[float | None]
    progress: list[float | None]
    found: list[float | None]


@dataclass(frozen=True)
class EndingCount:
    cause: str
    place: str
    episodes: int


@dataclass(frozen=True)
class OtherScenario:
    """One of `--also`, over the last tenth of each seed's training."""

    scenario: str
    episodes: int
    wins: int


@dataclass(frozen=True)
class Variant:
    """Runs that differ only in their seeds."""

    label: str
    runs: list[str]
    steps: int  # of the shortest
    guidance: str
    settings: dict[str, Any]  # those that are not the same for all variants
    episodes: int  # behind the measures, over all seeds
    wins: int | None  # among them; None if they are too few to judge by
    wins_by_run: list[int]
    measures: dict[str, Estimate]
    reached_half: int  # how many seeds got to 50% wins; the others count as their whole length
    fighting: dict[str, float | None]
    endings: list[EndingCount]  # of the evaluations, most common first
    also: list[OtherScenario]
    curve: Curve
    paid: dict[str, list[float | None]]  # the return per episode by category, at each point of the curve
    repeats: str | None  # the variant that has the same settings and seeds, so that this one is no new evidence
    unhashed_terms: list[str]


@dataclass(frozen=True)
class Difference:
    label: str
    against: str
    settings: dict[str, Any]  # where they are not those of `against`
    equal_steps: bool
    measures: dict[str, Estimate]  # without steps_to_half if neither got there
    within_noise: dict[str, bool | None]  # None with too few seeds or episodes to tell, or with unequal steps


@dataclass(frozen=True)
class Comparison:
    game: str
    scenario: str
    label: str  # the scenario's name, and what sets it apart from another of that name
    evaluated: bool  # or else its runs are judged by their last training episodes
    awaiting_evaluation: list[str]  # the runs that have weights but no evaluation
    route: list[str]  # its places, each once
    variants: list[Variant]  # best first
    differences: list[Difference]
    chances: int  # how many pairs of variants share the 5% of false alarms


def compare_runs(runs: Iterable[Run]) -> list[Comparison]:
    """A comparison for each game and scenario, and another for its runs with no evaluation: none of these are pooled.

    Runs with no metrics yet are left out.
    """
    tasks = pool_runs(runs)
    labels = _scenario_labels(tasks)
    evaluated_first = sorted(tasks, key=lambda task: not task.evaluated)
    return [_compare(task, labels[task.game, task.scenario], tasks[task]) for task in evaluated_first]


def _compare(task: Task, label: str, pools: list[Pool]) -> Comparison:
    changes = _own_changes(pools)
    labels = _variant_labels(changes)
    ranked = sorted(pools, key=_rank)
    baselines, chances = _choose_baselines([pool for pool in ranked if not pool.repeats], changes)
    differing = differing_keys([pool.content for pool in ranked])
    folders = [each.run.folder for pool in pools for each in pool.members]
    return Comparison(
        game=task.game,
        scenario=pools[0].settings.scenario_name,
        label=label,
        evaluated=task.evaluated,
        awaiting_evaluation=[] if task.evaluated else [str(each) for each in folders if (each / POLICY).exists()],
        route=[*dict.fromkeys(place_name(leg.place) for leg in _legs(pools[0]))],
        variants=[_variant(pool, labels, differing) for pool in ranked],
        differences=[_difference(pool, baselines[pool], labels, chances) for pool in ranked if pool in baselines],
        chances=chances,
    )


def _legs(pool: Pool) -> list[Leg]:
    return convert(pool.settings.scenario.get("route", []), list[Leg], f"the route in {pool.members[0].run.folder}")


def _measure(pool: Pool, name: str) -> Estimate:
    sample = pool.sample(name)
    return estimate(sample) if sample else Estimate()


def _rank(pool: Pool) -> list[float]:
    signs = {"wins": -1, "progress": -1, "found": -1, "steps_to_half": 1}
    values = {name: _measure(pool, name).value for name in signs}
    return [np.inf if value is None else signs[name] * value for name, value in values.items()]


def _choose_baselines(ranked: list[Pool], changes: dict[Pool, list[str]]) -> tuple[dict[Pool, Pool], int]:
    """What each pool is held against, and how many pairs had a chance to raise a false alarm."""
    has_starts = {bool(pool.settings.starts) for pool in ranked}

    def is_plain(pool: Pool) -> bool:
        return not changes[pool] and (not pool.settings.starts or has_starts == {True})

    baselines = {}
    for pool in ranked:
        plain = [other for other in ranked if is_plain(other) and _is_same_recipe(pool, other)]
        if not is_plain(pool) and len(plain) == 1:
            baselines[pool] = plain[0]
    # The rest are held against the best. Luck picks that one, so every pair of them is a chance.
    rivals = [pool for pool in ranked if pool not in baselines]
    chances = sum(pool.can_be_tested_against(other) for pool, other in [*baselines.items(), *combinations(rivals, 2)])
    for index, pool in enumerate(rivals[1:], 1):
        as_long = [other for other in rivals[:index] if pool.is_as_long_as(other)]
        testable = [other for other in as_long if pool.can_be_tested_against(other)]
        baselines[pool] = (testable or as_long or rivals)[0]
    return baselines, max(chances, 1)


def _is_same_recipe(pool: Pool, other: Pool) -> bool:
    ours, theirs = pool.settings, other.settings
    return (ours.scheme_name, ours.guidance) == (theirs.scheme_name, theirs.guidance) and pool.is_as_long_as(other)


def _variant(pool: Pool, labels: dict[Pool, str], differing: list[str]) -> Variant:
    points = np.linspace(0, pool.steps, CURVE_POINTS + 1)[1:]
    finals = [each.final for each in pool.members]
    endings: Counter[tuple[str, str]] = Counter()
    for final in finals:
        for cause, places in final.endings.items():
            endings.update({(cause, place): episodes for place, episodes in places.items()})
    return Variant(
        label=labels[pool],
        runs=[str(each.run.folder) for each in pool.members],
        steps=pool.steps,
        guidance=pool.settings.guidance,
        settings={key: pool.content.get(key) for key in differing},
        episodes=sum(final.episodes for final in finals),
        wins=sum(final.wins for final in finals) if pool.sample("wins") else None,
        wins_by_run=[final.wins for final in finals],
        measures={name: _measure(pool, name) for name in MEASURES},
        reached_half=sum(half is not None for half in pool.halves),
        fighting={name: _measure(pool, name).value for name in FIGHTING},
        endings=[EndingCount(cause, place, episodes) for (cause, place), episodes in endings.most_common()],
        also=_other_scenarios(pool),
        curve=Curve(points.tolist(), *(pool.curve(name, points) for name in ("wins", "progress", "found"))),
        paid={
            name.removeprefix(RETURN): pool.curve(name, points)
            for name in pool.members[0].metrics
            if name.startswith(RETURN) and all(name in each.metrics for each in pool.members)
        },
        repeats=labels[pool.repeats] if pool.repeats else None,
        unhashed_terms=unhashed_terms(pool.members[0].run),
    )


def _other_scenarios(pool: Pool) -> list[OtherScenario]:
    wins, episodes = Counter[str](), Counter[str]()
    for each in pool.members:
        for name, (won, ended) in latest_of_others(each.metrics).items():
            wins[name] += won
            episodes[name] += ended
    return [OtherScenario(name, episodes[name], wins[name]) for name in episodes]


def _difference(pool: Pool, baseline: Pool, labels: dict[Pool, str], chances: int) -> Difference:
    equal_steps, measures = pool.is_as_long_as(baseline), {}
    for name in MEASURES:
        if name == "steps_to_half" and not any(pool.halves + baseline.halves):
            continue
        ours, theirs = pool.sample(name), baseline.sample(name)
        change = estimate_difference(ours, theirs, chances) if ours and theirs else Estimate()
        measures[name] = change if equal_steps else Estimate(change.value)
    return Difference(
        label=labels[pool],
        against=labels[baseline],
        settings={key: pool.content.get(key) for key in differing_keys([pool.content, baseline.content])},
        equal_steps=equal_steps,
        measures=measures,
        within_noise={name: change.includes_zero() for name, change in measures.items()},
    )


def _own_changes(pools: list[Pool]) -> dict[Pool, list[str]]:
    """What --set and --sweep changed in each pool, unless they did in all."""
    common = set.intersection(*({*pool.settings.changes.items()} for pool in pools))
    return {
        pool: [f"{key}={value}" for key, value in pool.settings.changes.items() if (key, value) not in common]
        for pool in pools
    }


def _variant_labels(changes: dict[Pool, list[str]]) -> dict[Pool, str]:
    all_hinted = all(pool.settings.guidance == "hints" for pool in changes)
    labels, contents = [], []
    for pool, own in changes.items():
        names = dict.fromkeys(each.run.settings.scheme_name for each in pool.members)
        parts = ["/".join(names), *own]
        if not all_hinted:
            parts.append(f"guidance={pool.settings.guidance}")
        if pool.settings.started_from:
            parts.append(f"from={pool.settings.started_from.sha256[:8]}")
        if pool.settings.starts:
            parts.append(f"starts={pool.content['starts']}")
        if not pool.trained:
            parts.append("(unfinished)")
        labels.append(" ".join(parts))
        stands_alone = unhashed_terms(pool.members[0].run)
        contents.append(pool.content | {"seed": pool.settings.seed} if stands_alone else pool.content)
    return dict(zip(changes, tell_apart(labels, contents), strict=True))


def _scenario_labels(tasks: dict[Task, list[Pool]]) -> dict[tuple[str, bytes], str]:
    labels: dict[tuple[str, bytes], str] = {}
    for game in {task.game for task in tasks}:
        scenarios = {task.scenario: pools[0].settings for task, pools in tasks.items() if task.game == game}
        names = [settings.scenario_name for settings in scenarios.values()]
        distinct = tell_apart(names, [scenario_content(settings) for settings in scenarios.values()])
        labels |= {(game, scenario): label for scenario, label in zip(scenarios, distinct, strict=True)}
    return labels
