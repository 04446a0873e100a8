"""Compares runs by what their agents achieve, never by their own returns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Final

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import stats

from training.runs.folder import Run
from training.runs.metrics import RECENT_EPISODES, RETURN, Metrics, latest_rate, recent_rate

MEASURES: Final = ("wins", "progress", "steps_to_half")
FIGHTING: Final = ("hits", "kills", "hearts_lost", "hearts_healed", "enemy_distance", "idle_steps")
FINAL_SHARE: Final = 0.1  # a run is judged on its last tenth
FEWEST_SEEDS: Final = 3  # for an interval
CURVE_POINTS: Final = 60

Sample = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """An interquartile mean over seeds, or a difference of two, with its 95% bootstrap interval."""

    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Curve:
    """Interquartile means over seeds, along the run."""

    steps: list[float]
    wins: list[float]
    progress: list[float]


@dataclass(frozen=True)
class Variant:
    """Runs that differ only in their seeds."""

    label: str
    runs: list[str]
    steps: int  # of the shortest
    settings: dict[str, Any]  # those that are not the same for all variants
    measures: dict[str, Estimate]
    reached_half: int  # how many seeds got to 50% wins; the others count as their whole length
    fighting: dict[str, float | None]
    curve: Curve
    paid: dict[str, list[float]]  # the return per episode by category, at each point of the curve


@dataclass(frozen=True)
class Difference:
    label: str
    against: str
    settings: dict[str, Any]  # where they are not those of `against`
    measures: dict[str, Estimate]  # without steps_to_half if neither got there
    within_noise: dict[str, bool | None]  # None with too few seeds to tell


@dataclass(frozen=True)
class Comparison:
    game: str
    scenario: str
    variants: list[Variant]  # best first
    differences: list[Difference]


def compare_runs(runs: Iterable[Run]) -> list[Comparison]:
    """A comparison for each game and scenario, since those are never pooled. Runs with no metrics yet are left out."""
    tasks: dict[tuple[str, str], list[tuple[Run, Metrics]]] = defaultdict(list)
    for run in runs:
        if len((metrics := run.metrics())["steps"]):
            tasks[run.settings.game, run.settings.scenario_name].append((run, metrics))
    return [_compare(game, scenario, measured) for (game, scenario), measured in tasks.items()]


def interquartile_mean(sample: Any, axis: int = 0) -> Any:
    return stats.trim_mean(sample, 0.25, axis=axis)


def estimate(sample: Sample, baseline: Sample | None = None) -> Estimate:
    """A sample's interquartile mean, less the baseline's if there is one."""
    samples = [sample] if baseline is None else [sample, baseline]

    def statistic(first: Sample, *others: Sample, axis: int = 0) -> Any:
        return interquartile_mean(first, axis) - sum(interquartile_mean(other, axis) for other in others)

    if min(map(len, samples)) < FEWEST_SEEDS:
        return Estimate(float(statistic(*samples)), None, None)
    resampled = stats.bootstrap(samples, statistic, n_resamples=2000, method="percentile", rng=0)
    return Estimate(float(statistic(*samples)), *map(float, resampled.confidence_interval))


def steps_to_half(metrics: Metrics) -> float | None:
    """When the agent had first won half of its last hundred episodes."""
    reached = (recent_rate(metrics, "wins") >= 0.5) & (np.cumsum(metrics["episodes"]) >= RECENT_EPISODES)
    return float(metrics["steps"][reached.argmax()]) if reached.any() else None


class _Group:
    def __init__(self, measured: list[tuple[Run, Metrics]]) -> None:
        self.runs, self.metrics = zip(*measured, strict=True)
        self.first = self.runs[0].settings
        self.settings = _flat_settings(self.runs[0])
        self.label = self.first.scheme_name
        self.halves = [steps_to_half(metrics) for metrics in self.metrics]
        self.samples = {name: np.array([rate or 0.0 for rate in self.final(name)]) for name in ("wins", "progress")}
        self.samples["steps_to_half"] = np.array(
            [half or metrics["steps"][-1] for half, metrics in zip(self.halves, self.metrics, strict=True)]
        )

    def final(self, name: str) -> list[float | None]:
        return [latest_rate(metrics, name, FINAL_SHARE) for metrics in self.metrics]

    def variant(self, differing: list[str]) -> Variant:
        steps = min(metrics["steps"][-1] for metrics in self.metrics)
        points = np.linspace(0, steps, CURVE_POINTS + 1)[1:]

        def curve(name: str) -> list[float]:
            rates = [(each["steps"], recent_rate(each, name, share=1 / CURVE_POINTS)) for each in self.metrics]
            return interquartile_mean([np.interp(points, at, np.nan_to_num(rate)) for at, rate in rates]).tolist()

        known = {name: [rate for rate in self.final(name) if rate is not None] for name in FIGHTING}
        return Variant(
            label=self.label,
            runs=[str(run.folder) for run in self.runs],
            steps=int(steps),
            settings={key: self.settings.get(key) for key in differing},
            measures={name: estimate(sample) for name, sample in self.samples.items()},
            reached_half=sum(half is not None for half in self.halves),
            fighting={name: float(interquartile_mean(rates)) if rates else None for name, rates in known.items()},
            curve=Curve(points.tolist(), curve("wins"), curve("progress")),
            paid={
                name.removeprefix(RETURN): curve(name)
                for name in self.metrics[0]
                if name.startswith(RETURN) and all(name in each for each in self.metrics)
            },
        )

    def difference(self, other: "_Group") -> Difference:
        known = MEASURES if any(self.halves + other.halves) else MEASURES[:2]
        measures = {name: estimate(self.samples[name], other.samples[name]) for name in known}
        noise = {
            name: None if e.low is None or e.high is None else e.low <= 0 <= e.high for name, e in measures.items()
        }
        settings = {key: self.settings.get(key) for key in _differing([self, other])}
        return Difference(self.label, other.label, settings, measures, noise)


def _compare(game: str, scenario: str, measured: list[tuple[Run, Metrics]]) -> Comparison:
    alike: dict[tuple[bytes, bool, int], list[tuple[Run, Metrics]]] = defaultdict(list)
    repeats: Counter[tuple[bytes, bool, int]] = Counter()
    for run, metrics in measured:
        # An unfinished run would drag its variant down, and a repeated seed is no new evidence.
        kind = msgspec.json.encode([run.settings.scheme_name, _flat_settings(run)]), run.share_done(metrics) == 1
        repeats[*kind, run.settings.seed] += 1
        alike[*kind, repeats[*kind, run.settings.seed]].append((run, metrics))
    groups = [_Group(members) for members in alike.values()]
    _label(groups)
    signs = {"wins": -1, "progress": -1, "steps_to_half": 1}
    groups.sort(key=lambda group: [signs[name] * interquartile_mean(group.samples[name]) for name in MEASURES])
    differing = _differing(groups)
    # A changed scheme is held against the plain one, and any other against the best.
    plain = {group.label: group for group in groups if group.label == group.first.scheme_name}
    differences = []
    for group in groups:
        other = groups[0] if group.label in plain else plain.get(group.first.scheme_name, groups[0])
        if other is not group:
            differences.append(group.difference(other))
    return Comparison(game, scenario, [group.variant(differing) for group in groups], differences)


def _label(groups: list[_Group]) -> None:
    """Name each group by its scheme and the changes that set it apart; if need be, by another setting or a number."""
    common = set.intersection(*({*group.first.changes.items()} for group in groups))
    for group in groups:
        changes = [f"{key}={value}" for key, value in group.first.changes.items() if (key, value) not in common]
        unfinished = ["(unfinished)"] * (group.runs[0].share_done(group.metrics[0]) < 1)
        group.label = " ".join([group.label, *changes, *unfinished])
    for label in dict.fromkeys(group.label for group in groups):
        namesakes = [group for group in groups if group.label == label]
        for key in _differing(namesakes)[:1]:
            for group in namesakes:
                group.label += f" {key}={str(group.settings.get(key)).lower()[:20]}"
    seen: Counter[str] = Counter()
    for group in groups:
        seen[group.label] += 1
        group.label += f" ({seen[group.label]})" * (seen[group.label] > 1)


def _differing(groups: list[_Group]) -> list[str]:
    keys = dict.fromkeys(key for group in groups for key in group.settings)
    return [key for key in keys if any(group.settings.get(key) != groups[0].settings.get(key) for group in groups)]


def _flat_settings(run: Run) -> dict[str, Any]:
    """A run's settings, apart from its seed, under the shortest keys that --set takes."""
    settings = msgspec.to_builtins(run.settings)
    ours = {key: settings[key] for key in ("steps", "minutes", "guidance", "observation", "rom_sha1", "scenario")}
    rules = {key: value for key, value in settings["scheme"].items() if key not in ("description", "terms", "heads")}
    terms = {name: table for name, table in settings["scheme"].get("terms", {}).items() if table.get("amount")}
    flat = _flatten({**ours, **settings["ppo"], **rules, **terms})
    return {"heads": settings["scheme"].get("heads")} | {key.removesuffix(".amount"): value for key, value in flat}


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
