"""Whether dying, idling or losing pays better than winning (Knox et al., 2023). The potentials are left out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar, NamedTuple, Self

import numpy as np

from rewards.analysis.audit.problem import TOLERANCE, Gap, Problem, blame
from rewards.analysis.audit.returns import DISCOUNTED, PLAIN, WHOLE, Follower, Group, Outcome
from rewards.analysis.rescoring import Rescoring, SchemeTotals
from rewards.analysis.survey import Batch
from rewards.scoring.scheme import Scheme
from rewards.scoring.scores import Reals

_GIVING_UP = {
    Outcome.DIED: ("dying-beats-trying", "Dying", "two wins and a death"),
    Outcome.IDLED: ("idling-beats-trying", "Idling", "two wins and an episode that ran out of steps standing still"),
}
_MOST_INVERTED = 0.1  # of the pairs of a loss and a win
_FEWEST_WINS = 2


class Risk(NamedTuple):
    """Mean discounted returns from a scenario's start, and the chance of winning above which trying beats idling."""

    won: float | None
    died: float | None
    idled: float | None
    indifference: float | None


class Outcomes:
    """Play is compared from a common start: the beginning of the leg in which the episode died or idled."""

    KINDS: ClassVar[tuple[str, ...]] = ("dying-beats-trying", "idling-beats-trying", "loss-outscores-win")

    def __init__(self) -> None:
        self._follower = Follower()
        self._scenarios: dict[str, dict[tuple[Outcome, int], Group]] = defaultdict(dict)  # by outcome and start

    def add(self, batch: Batch) -> None:
        self._absorb(batch.scenario, self._follower.follow(batch))

    def merge(self, later: Self) -> None:
        for scenario, groups in later._scenarios.items():
            self._absorb(scenario, groups)

    def _absorb(self, scenario: str, later: dict[tuple[Outcome, int], Group]) -> None:
        groups = self._scenarios[scenario]
        for key, group in later.items():
            groups[key] = groups[key].joined(group) if key in groups else group

    def risks(self) -> dict[str, Risk]:
        risks = {}
        for scenario, groups in sorted(self._scenarios.items()):
            found = (groups.get((outcome, DISCOUNTED)) for outcome in (Outcome.WON, Outcome.DIED, Outcome.IDLED))
            won, died, idled = (round(float(group.means[WHOLE]), 9) if group else None for group in found)
            indifference = None
            if won is not None and died is not None and idled is not None and won > died:
                indifference = min(max((idled - died) / (won - died), 0), 1)
            risks[scenario] = Risk(won, died, idled, indifference)
        return risks

    def verdicts(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem | Gap]:
        if not len(rescoring.episodes):
            yield from (Gap(kind, "finished episodes") for kind in self.KINDS)
        plain = totals.returns["plain"]
        for scenario, episodes in rescoring.scenarios.items():
            for outcome in _GIVING_UP:
                yield from self._giving_up(scenario, outcome, totals.scheme)
            lost = episodes & rescoring.lost
            yield from self._losing(scenario, np.sort(plain[episodes & rescoring.won]), plain[lost], totals.scheme)

    def _giving_up(self, scenario: str, outcome: Outcome, scheme: Scheme) -> Iterator[Problem | Gap]:
        groups, (kind, verb, needs) = self._scenarios[scenario], _GIVING_UP[outcome]
        margins = {
            leg: groups[outcome, leg].means[WHOLE] - won.means[WHOLE] - won.deviation
            for (ended, leg), won in sorted(groups.items())
            if ended == Outcome.WON and leg >= 0 and won.episodes >= _FEWEST_WINS and (outcome, leg) in groups
        }
        if not margins:
            yield Gap(kind, f"{needs}, on the same leg", scenario)
        if max(margins.values(), default=0) <= TOLERANCE:
            return
        leg = max(margins, key=margins.__getitem__)
        won, lost = groups[Outcome.WON, leg], groups[outcome, leg]
        message = (
            f"{verb} on leg {leg} of {scenario} is worth {lost.means[WHOLE]:+z.3g} from that leg's start, "
            f"discounted at γ = {scheme.gamma:.12g}, and going on to win only {won.means[WHOLE]:+z.3g} "
            f"(means of {lost.episodes:,} and {won.episodes:,} episodes)."
        )
        yield Problem(kind, blame(scheme, (lost.means - won.means)[:WHOLE]), message, [lost.example])

    def _losing(self, scenario: str, wins: Reals, losses: Reals, scheme: Scheme) -> Iterator[Problem | Gap]:
        if len(wins) < _FEWEST_WINS or not len(losses):
            yield Gap("loss-outscores-win", "two wins and a loss", scenario)
            return
        beaten, pairs = np.searchsorted(wins, losses - TOLERANCE), len(wins) * len(losses)
        if beaten.max() < len(wins) and beaten.sum() / pairs < _MOST_INVERTED:
            return
        groups = {kind: each for (kind, start), each in sorted(self._scenarios[scenario].items()) if start == PLAIN}
        won = groups.pop(Outcome.WON)
        lost = max(groups.values(), key=lambda group: group.best[WHOLE])
        message = (
            f"In {scenario}, a loss outscores a win in {beaten.sum():,} of their {pairs:,} pairs. "
            f"The best loss returns {losses.max():+z,.2f}, and the mean win {wins.mean():+z,.2f}."
        )
        yield Problem("loss-outscores-win", blame(scheme, (lost.best - won.means)[:WHOLE]), message, [lost.example])
