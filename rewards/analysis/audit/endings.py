"""Whether the step that loses an episode is itself paid. This takes no wins to see."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np

from data.rows import Ending
from rewards.analysis.audit.problem import TOLERANCE, Example, Gap, Problem, blame, example_at
from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Batch

_LOSSES = {
    Ending.DEATH: "dies",
    Ending.OFF_ROUTE: "ends an episode off the route",
    Ending.DAMAGE_LIMIT: "reaches the damage limit",
    Ending.STUCK: "is found to be stuck",
    Ending.TIME_LIMIT: "runs out of time",
}
# A term that also pays in ordinary play may meet an ending by chance, so it must be rare there and common at the end.
_FEWEST_ENDINGS = 3
_RARE = 0.1


class Endings:
    KINDS: ClassVar[tuple[str, ...]] = ("pays-for-losing",)

    def __init__(self) -> None:
        # By ending, with ordinary steps under NONE.
        self._steps = np.zeros(len(Ending), np.int64)
        self._rewards = np.zeros(len(Ending))
        # By ending and term: how often it paid something positive, and the sum of that.
        self._times: Any = 0
        self._gains: Any = 0
        self._best: dict[int, tuple[float, Example]] = {}

    def add(self, batch: Batch) -> None:
        ending, scores, (rows, terms, _, values) = batch.steps.ending, batch.scores, batch.scores.payments
        self._steps += np.bincount(ending, minlength=len(Ending))
        shape = len(Ending), len(scores.scheme.paid)
        gains = np.flatnonzero(values > 0)
        cells = ending[rows[gains]] * shape[1] + terms[gains]
        self._times += np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        self._gains += np.bincount(cells, values[gains], shape[0] * shape[1]).astype(float).reshape(shape)
        last = np.flatnonzero(ending)
        self._rewards += np.bincount(ending[last], scores.clamped[last], len(Ending))
        for row in last[scores.clamped[last] > 0].tolist():
            self._consider(int(ending[row]), scores.clamped[row], example_at(batch, row))

    def merge(self, later: Self) -> None:
        self._steps += later._steps
        self._rewards += later._rewards
        self._times += later._times
        self._gains += later._gains
        for ending, best in later._best.items():
            self._consider(ending, *best)

    def _consider(self, ending: int, reward: float, example: Example) -> None:
        if ending not in self._best or reward > self._best[ending][0]:
            self._best[ending] = reward, example

    def verdicts(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem | Gap]:
        if not rescoring.lost.any():
            yield Gap("pays-for-losing", "a lost episode")
        for ending, phrase in _LOSSES.items():
            if self._rewards[ending] <= TOLERANCE:
                continue
            episodes, at_the_end, elsewhere = self._steps[ending], self._times[ending], self._times[Ending.NONE]
            is_rare = (at_the_end >= _FEWEST_ENDINGS) & (elsewhere < _RARE * self._steps[Ending.NONE])
            pays_for_it = (2 * at_the_end > episodes) & ((elsewhere == 0) | is_rare)
            if terms := blame(totals.scheme, self._gains[ending] * pays_for_it):
                message = (
                    f"The step on which Link {phrase} pays {self._rewards[ending] / episodes:+.3g} "
                    f"(the mean of {episodes:,} episode{'s' * int(episodes > 1)})."
                )
                yield Problem("pays-for-losing", terms, message, [self._best[ending][1]])
