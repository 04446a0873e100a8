"""Whether a scheme ranks episodes as their outcomes do."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import kendalltau

from rewards.analysis.rescoring import Rescoring, SchemeTotals


class Agreement(NamedTuple):
    """From -1 to 1, or None where the episodes all rank alike."""

    winning: float | None
    progress: float | None  # along the route, or else by what Link found, with a win counted furthest


def rank_agreement(first: NDArray[Any], second: NDArray[Any], groups: Iterable[NDArray[np.bool_]]) -> float | None:
    """Kendall's τ-b within each group of episodes, averaged by the groups' sizes."""
    first, second = np.round(first.astype(float), 9), np.round(second.astype(float), 9)  # or rounding breaks ties
    ranked = [group for group in groups if group.any() and np.ptp(first[group]) and np.ptp(second[group])]
    taus = [kendalltau(first[group], second[group]).statistic for group in ranked]
    return float(np.average(taus, weights=[group.sum() for group in ranked])) if ranked else None


def agreement(result: Rescoring, totals: SchemeTotals) -> Agreement:
    """Of plain returns without the potentials, among the finished episodes of each scenario."""
    returns, finished = totals.returns["plain"], result.finished
    scenarios = [episodes & finished for episodes in result.scenarios.values()]
    reached = np.maximum(result.episodes["leg"], result.episodes["found"])  # a scenario counts only one of them
    progress = np.where(result.won, np.iinfo(np.int16).max, reached)
    return Agreement(rank_agreement(returns, result.won, scenarios), rank_agreement(returns, progress, scenarios))
