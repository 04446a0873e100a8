"""Whether dying, idling or losing pays better than winning (Knox et al., 2023). The potentials are left out."""

from collections.abc import Iterator
from typing import Any, Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from data.rows import Ending
from replay.compiled import compiled
from rewards.audit.problem import TOLERANCE, Example, Problem, blame
from rewards.scores import Reals
from rewards.statistics import Rescoring, SchemeTotals
from rewards.survey import Batch

_WON, _DIED, _IDLED, _OTHER = range(4)
_KINDS: Final = {_DIED: ("dying-beats-trying", "Dying"), _IDLED: ("idling-beats-trying", "Idling")}
_MOST_INVERTED: Final = 0.1  # of the pairs of a loss and a win
_FEWEST_WINS: Final = 2

# Columns, after which come the terms'. A row of `legs` is one leg of the episode under way, and a row of `sums`
# adds up episodes' returns from the start of a leg onwards.
_LEG, _FIRST_STEP, _STILL, _WEIGHT = range(4)
_COUNT, _SQUARES, _EPISODE, _FROM, _TO = range(5)
_BEST, _RETURN, _TERMS = 5, 6, 7


class Risk(NamedTuple):
    """Mean discounted returns from a scenario's start, and the chance of winning above which trying beats idling."""

    won: float | None
    died: float | None
    idled: float | None
    indifference: float | None


class _Scenario:
    def __init__(self, trace: str, legs: int, terms: int) -> None:
        # By outcome, and by leg + 1: row 0 counts from the episode's start.
        self.sums = np.zeros((_OTHER + 1, legs + 2, _TERMS + terms))
        self.traces = np.full(self.sums.shape[:2], trace, object)
        # Undiscounted: the sum of the wins, the best loss, and the episode under way.
        self.plain = np.zeros((3, _TERMS + terms))
        self.best_loss_trace = trace

    def merge(self, later: "_Scenario") -> None:
        if (more := later.sums.shape[1] - self.sums.shape[1]) > 0:
            self.sums, self.traces = (
                np.pad(self.sums, [(0, 0), (0, more), (0, 0)]),
                np.pad(self.traces, [(0, 0), (0, more)]),
            )
        ours, theirs = self.sums[:, : later.sums.shape[1]], later.sums
        better = (theirs[..., _COUNT] > 0) & ((ours[..., _COUNT] == 0) | (theirs[..., _BEST] > ours[..., _BEST]))
        ours[better, _EPISODE:_RETURN] = theirs[better, _EPISODE:_RETURN]
        self.traces[:, : theirs.shape[1]][better] = later.traces[better]
        for columns in slice(_EPISODE), slice(_RETURN, None):
            ours[..., columns] += theirs[..., columns]
        self.plain[0] += later.plain[0]
        if later.plain[1, _COUNT] and (not self.plain[1, _COUNT] or later.plain[1, _RETURN] > self.plain[1, _RETURN]):
            self.plain[1], self.best_loss_trace = later.plain[1], later.best_loss_trace


class Outcomes:
    """Play is compared from a common start: the beginning of the leg in which the episode died or idled."""

    KINDS = ("dying-beats-trying", "idling-beats-trying", "loss-outscores-win")

    def __init__(self) -> None:
        self._scenarios: dict[str, _Scenario] = {}
        self._legs = np.zeros((0, 0))
        self._leg_count = 0

    def add(self, batch: Batch) -> None:
        steps, scores, name = batch.steps, batch.scores, batch.trace.info.scenario_name
        legs, terms = max(int(steps.leg.max()), 0), len(scores.scheme.paid)
        scenario = self._scenarios.setdefault(name, _Scenario(batch.trace.name, 0, terms))
        if legs + 2 > len(self._legs):
            scenario.merge(_Scenario(batch.trace.name, legs, terms))
            scenario.traces[:] = batch.trace.name
            self._legs = np.pad(
                self._legs, [(0, legs + 2 - len(self._legs)), (0, _TERMS + terms - self._legs.shape[1])]
            )
        rows, term, _, values = scores.payments
        order = np.argsort(rows, kind="stable")
        payments = rows[order], term[order], values[order]
        tables = self._legs, scenario.sums, scenario.plain
        self._leg_count = _follow(
            steps.records, scores.clamped, *payments, scores.scheme.gamma, *tables, self._leg_count
        )

    def merge(self, later: Self) -> None:
        for name, scenario in later._scenarios.items():
            if self._scenarios.setdefault(name, scenario) is not scenario:
                self._scenarios[name].merge(scenario)

    def risks(self) -> dict[str, Risk]:
        risks = {}
        for name, scenario in sorted(self._scenarios.items()):
            starts = scenario.sums[:_OTHER, 0]
            won, died, idled = (
                round(row[_RETURN] / row[_COUNT], 9) if row[_COUNT] else None for row in starts.tolist()
            )
            known = won is not None and died is not None and idled is not None and won > died
            risks[name] = Risk(won, died, idled, min(max((idled - died) / (won - died), 0), 1) if known else None)  # type: ignore[operator]
        return risks

    def problems(self, rescoring: Rescoring, totals: SchemeTotals) -> Iterator[Problem]:
        for name, episodes in rescoring.scenarios.items():
            for outcome in _KINDS:
                yield from self._giving_up(name, outcome, totals)
            lost = episodes & ~rescoring.won & (rescoring.episodes["ending"] != Ending.STOPPED)
            plain = totals.returns["plain"]
            yield from self._losing(name, np.sort(plain[episodes & rescoring.won]), plain[lost], totals)

    def _giving_up(self, name: str, outcome: int, totals: SchemeTotals) -> Iterator[Problem]:
        scenario = self._scenarios[name]
        counts = scenario.sums[[_WON, outcome], :, _COUNT]
        won, lost = scenario.sums[[_WON, outcome]] / np.maximum(counts, 1)[..., None]
        noise = np.sqrt(np.maximum(won[:, _SQUARES] - won[:, _RETURN] ** 2, 0))
        margins = (lost[:, _RETURN] - won[:, _RETURN] - noise) * (counts[0] >= _FEWEST_WINS) * (counts[1] > 0)
        row = 1 + int(margins[1:].argmax())
        if margins[row] > TOLERANCE:
            kind, verb = _KINDS[outcome]
            message = (
                f"{verb} on leg {row - 1} of {name} is worth {lost[row, _RETURN]:+z.3g} from that leg's start, "
                f"discounted, and going on to win only {won[row, _RETURN]:+z.3g} "
                f"(means of {counts[1, row]:,.0f} and {counts[0, row]:,.0f} episodes)."
            )
            example = Example(scenario.traces[outcome, row], *map(int, scenario.sums[outcome, row, _EPISODE:_BEST]))
            yield Problem(kind, blame(totals.scheme, (lost - won)[row, _TERMS:]), message, [example])

    def _losing(self, name: str, wins: Reals, losses: Reals, totals: SchemeTotals) -> Iterator[Problem]:
        if len(wins) < _FEWEST_WINS or not len(losses):
            return
        beaten = np.searchsorted(wins, losses - TOLERANCE) / len(wins)
        if beaten.max() == 1 or beaten.mean() >= _MOST_INVERTED:
            scenario = self._scenarios[name]
            all_wins, best_loss = scenario.plain[:2]
            message = (
                f"In {name}, a loss outscores a win in {beaten.mean():.0%} of their pairs. "
                f"The best loss returns {losses.max():+z,.2f}, and the mean win {wins.mean():+z,.2f}."
            )
            terms = blame(totals.scheme, (best_loss - all_wins / len(wins))[_TERMS:])
            example = Example(scenario.best_loss_trace, int(best_loss[_EPISODE]), 1, int(best_loss[_TO]))
            yield Problem("loss-outscores-win", terms, message, [example])


@compiled
def _count(sums: Reals, to_go: Reals, step: Any, first_step: float) -> None:
    if sums[_COUNT] == 0 or to_go[_RETURN] > sums[_BEST]:
        sums[_EPISODE], sums[_FROM], sums[_TO], sums[_BEST] = step.episode, first_step, step.step, to_go[_RETURN]
    sums[_COUNT] += 1
    sums[_SQUARES] += to_go[_RETURN] ** 2
    for column in range(_RETURN, len(sums)):
        sums[column] += to_go[column]


@compiled
def _finish(step: Any, legs: Reals, sums: Reals, plain: Reals) -> None:
    """Count an episode, working back from its last leg."""
    last = legs[-1]
    idled = step.ending >= Ending.STUCK and last[_STILL] > (step.step - last[_FIRST_STEP]) / 2
    outcome = (
        _WON if step.ending == Ending.WIN else _DIED if step.ending == Ending.DEATH else _IDLED if idled else _OTHER
    )
    to_go = np.zeros(legs.shape[1])
    for index in range(len(legs) - 1, -1, -1):
        for column in range(_RETURN, len(to_go)):
            to_go[column] = legs[index, column] + legs[index, _WEIGHT] * to_go[column]
        if outcome == _WON or index == len(legs) - 1:
            _count(sums[outcome, 1 + int(legs[index, _LEG])], to_go, step, legs[index, _FIRST_STEP])
    _count(sums[outcome, 0], to_go, step, 1.0)
    if outcome == _WON:
        _count(plain[0], plain[2], step, 1.0)
    elif plain[1, _COUNT] == 0 or plain[2, _RETURN] > plain[1, _RETURN]:
        plain[1].fill(0)
        _count(plain[1], plain[2], step, 1.0)


@compiled
def _follow(
    steps: NDArray[Any],
    rewards: Reals,
    rows: NDArray[np.intp],
    terms: NDArray[np.intp],
    values: Reals,
    gamma: float,
    legs: Reals,
    sums: Reals,
    plain: Reals,
    count: int,
) -> int:
    """Add steps to the episode under way, which has begun `count` legs. Returns the new count."""
    entry = 0
    for row in range(len(steps)):
        step = steps[row]
        if step.step == 1:
            count = 1
            legs[0].fill(0)
            plain[2].fill(0)
            legs[0, _LEG], legs[0, _FIRST_STEP], legs[0, _WEIGHT] = max(step.leg, 0), 1, 1
        leg = count - 1
        weight = legs[leg, _WEIGHT]
        legs[leg, _RETURN] += weight * rewards[row]
        plain[2, _RETURN] += rewards[row]
        while entry < len(rows) and rows[entry] == row:
            legs[leg, _TERMS + terms[entry]] += weight * values[entry]
            plain[2, _TERMS + terms[entry]] += values[entry]
            entry += 1
        legs[leg, _WEIGHT] = weight * gamma if weight > 1e-200 else 0.0  # subnormal numbers are slow
        legs[leg, _STILL] += not (step.moved or step.hit)
        if step.ending:
            if step.ending != Ending.STOPPED:
                _finish(step, legs[:count], sums, plain)
        elif step.leg > legs[leg, _LEG]:
            legs[count].fill(0)
            legs[count, _LEG], legs[count, _FIRST_STEP], legs[count, _WEIGHT] = step.leg, step.step + 1, 1
            count += 1
    return count
