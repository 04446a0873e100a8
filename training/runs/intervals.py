"""Interquartile means over seeds, with t intervals. docs/comparing.md gives their simulated false-alarm rates."""

from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit  # Student's quantile, without the half second that scipy.stats takes to import

FEWEST_SEEDS: Final = 3  # for an interval
FALSE_ALARMS: Final = 0.05


class Sample(NamedTuple):
    """A figure that is never negative, from each of several seeds."""

    values: ArrayLike
    resolution: float  # the least that a seed's figure moves by: for a win rate, one episode's worth
    most: float = np.inf  # that it can be


@dataclass(frozen=True)
class Estimate:
    """An interquartile mean over seeds, or a difference of two, with its interval. None is not known."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def includes_zero(self) -> bool | None:
        return None if self.low is None or self.high is None else self.low <= 0 <= self.high


def interquartile_mean(values: ArrayLike) -> Any:
    """Along the first axis."""
    return _middle(values).mean(axis=0)


def estimate(sample: Sample) -> Estimate:
    value = float(interquartile_mean(sample.values))
    if np.size(sample.values) < FEWEST_SEEDS:
        return Estimate(value)
    margin = _margin([sample], FALSE_ALARMS)
    return Estimate(value, max(value - margin, 0.0), min(value + margin, sample.most))


def estimate_difference(sample: Sample, baseline: Sample, chances: int = 1) -> Estimate:
    """`chances` is how many differences could have raised the alarm. They share its 5% (Bonferroni)."""
    value = float(interquartile_mean(sample.values) - interquartile_mean(baseline.values))
    if min(np.size(sample.values), np.size(baseline.values)) < FEWEST_SEEDS:
        return Estimate(value)
    margin = _margin([sample, baseline], FALSE_ALARMS / chances)
    return Estimate(value, max(value - margin, -baseline.most), min(value + margin, sample.most))


def _middle(values: ArrayLike) -> Any:
    ordered = np.sort(values, axis=0)
    # Four seeds are all kept: the middle two alone raise 17% false alarms where seeds win all or nothing.
    cut = len(ordered) // 4 if len(ordered) > 4 else 0
    return ordered[cut : len(ordered) - cut]


def _margin(samples: list[Sample], false_alarms: float) -> float:
    """Welch's. scipy's `ttest_ind` takes no variances but its own, and has no answer for seeds that agree exactly."""
    variances = np.array([_variance(sample) for sample in samples])
    freedoms = np.array([np.size(sample.values) - 1 for sample in samples])
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    return float(stdtrit(freedom, 1 - false_alarms / 2) * np.sqrt(variances.sum()))


def _variance(sample: Sample) -> float:
    """Of the interquartile mean. Yuen's alone overlooks a seed that failed, though the next two might fail as well."""
    values, middle = np.asarray(sample.values), _middle(sample.values)
    seeds, kept = len(values), len(middle)
    yuens = np.clip(values, middle[0], middle[-1]).var() * seeds / (kept * (kept - 1))
    plain_means = values.var(ddof=1) / seeds
    least = (sample.resolution / 2) ** 2 / seeds  # seeds that agree exactly are no proof that every seed would
    return float(max(yuens, plain_means, least))
