"""Groups episodes by how they ended, and adds up their returns from the start of each leg."""

from enum import IntEnum
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled, variable
from data.rows import Ending
from rewards.analysis.audit.problem import Example
from rewards.analysis.rescoring import Records, discounted_further
from rewards.analysis.survey import Batch
from rewards.scoring.scores import Indices, Reals

WHOLE: Final = -1  # A return is an array: each paid term's part, and then the whole.
# A start is the number of a leg, or one of these two for the episode's own. Like WHOLE, they index from the end.
PLAIN: Final = -1
DISCOUNTED: Final = -2

_LEG: Final = np.dtype([("number", "i8"), ("first_step", "i8"), ("still_steps", "i8"), ("weight", "f8")])
_TALLY: Final = np.dtype([("count", "i8"), ("squares", "f8"), ("episode", "i8"), ("first", "i8"), ("last", "i8")])


class Outcome(IntEnum):
    WON = 0
    DIED = 1
    IDLED = 2  # it was cut off, after standing still for most of its last leg
    OTHER = 3


class Group(NamedTuple):
    """Episodes with one outcome, and their returns from one start. A loss counts only from its last leg."""

    episodes: int
    squares: float
    sums: Reals
    best: Reals
    example: Example  # the best

    @property
    def means(self) -> Reals:
        return self.sums / self.episodes

    @property
    def deviation(self) -> float:
        return float(max(self.squares / self.episodes - self.means[WHOLE] ** 2, 0) ** 0.5)

    def joined(self, later: Group) -> Group:
        better = later if later.best[WHOLE] > self.best[WHOLE] else self
        episodes, squares = self.episodes + later.episodes, self.squares + later.squares
        return Group(episodes, squares, self.sums + later.sums, better.best, better.example)


class _Episode(NamedTuple):
    """The one under way."""

    legs: Records  # a _LEG for each that it has begun, and room for more
    returns: Reals  # discounted within each of those
    plain: Reals


class _Groups(NamedTuple):
    """By outcome and start."""

    tallies: Records
    sums: Reals
    best: Reals


class Follower:
    def __init__(self) -> None:
        self._episode = _Episode(np.zeros(0, _LEG), np.zeros(0), np.zeros(0))
        self._legs_begun = 0

    def follow(self, batch: Batch) -> dict[tuple[Outcome, int], Group]:
        """The groups of the episodes that end in the next batch, by outcome and start."""
        steps, scores, (rows, terms, _, values) = batch.steps, batch.scores, batch.scores.payments
        legs, width = max(int(steps.leg.max()) + 1, len(self._episode.legs), 1), len(scores.scheme.paid) + 1
        begun, returns, plain = self._episode
        self._episode = _Episode(np.resize(begun, legs), np.resize(returns, (legs, width)), np.resize(plain, width))
        shape = len(Outcome), legs + 2
        groups = _Groups(np.zeros(shape, _TALLY), np.zeros((*shape, width)), np.zeros((*shape, width)))
        order = np.argsort(rows, kind="stable")
        payments = rows[order], terms[order], values[order]
        self._legs_begun = _follow(
            steps.records, scores.clamped, payments, scores.scheme.gamma, self._episode, self._legs_begun, groups
        )
        found = {}
        for outcome, column in np.argwhere(groups.tallies["count"]).tolist():
            tally, sums, best = (table[outcome, column] for table in groups)
            count, squares, *where = tally.item()
            start = column if column < legs else column - shape[1]
            found[Outcome(outcome), start] = Group(count, squares, sums, best, Example(batch.trace.name, *where))
        return found


@compiled
def _outcome(step: Any, last_leg: Any) -> int:
    if step.ending == Ending.WIN:
        return Outcome.WON.value
    if step.ending == Ending.DEATH:
        return Outcome.DIED.value
    mostly_still = last_leg.still_steps > (step.step - last_leg.first_step) / 2
    return Outcome.IDLED.value if step.ending >= Ending.STUCK and mostly_still else Outcome.OTHER.value


@compiled
def _count(groups: _Groups, outcome: int, start: int, returns: Reals, first_step: int, step: Any) -> None:
    tally, sums, best = groups.tallies[outcome, start], groups.sums[outcome, start], groups.best[outcome, start]
    is_best = tally.count == 0 or returns[WHOLE] > best[WHOLE]
    if is_best:
        tally.episode, tally.first, tally.last = step.episode, first_step, step.step
    tally.count += 1
    tally.squares += returns[WHOLE] ** 2
    for part in range(len(returns)):
        sums[part] += returns[part]
        if is_best:
            best[part] = returns[part]


@allocating
def _finish(step: Any, episode: _Episode, legs_begun: int, groups: _Groups) -> None:
    """Count an episode, working back from its last leg."""
    outcome = _outcome(step, episode.legs[legs_begun - 1])
    to_go = np.zeros(len(episode.plain))
    for index in range(legs_begun - 1, -1, -1):
        leg = episode.legs[index]
        for part in range(len(to_go)):
            to_go[part] = episode.returns[index, part] + leg.weight * to_go[part]
        if outcome == Outcome.WON or index == legs_begun - 1:
            _count(groups, outcome, variable(leg.number), to_go, variable(leg.first_step), step)
    _count(groups, outcome, variable(DISCOUNTED), to_go, variable(1), step)
    _count(groups, outcome, variable(PLAIN), episode.plain, variable(1), step)


@compiled
def _begin_leg(episode: _Episode, index: int, number: int, first_step: int) -> None:
    leg = episode.legs[index]
    leg.number, leg.first_step, leg.still_steps, leg.weight = max(number, 0), first_step, 0, 1
    episode.returns[index].fill(0)


@compiled
def _follow(
    steps: NDArray[Any],
    rewards: Reals,
    payments: tuple[Indices, Indices, Reals],
    gamma: float,
    episode: _Episode,
    legs_begun: int,
    groups: _Groups,
) -> int:
    """Add steps to the episode under way. Returns how many legs it has then begun."""
    (rows, terms, values), (legs, returns, plain) = payments, episode
    entry = 0
    for row in range(len(steps)):
        step = steps[row]
        if step.step == 1:
            _begin_leg(episode, variable(0), step.leg, variable(1))
            plain.fill(0)
            legs_begun = 1
        leg = legs[legs_begun - 1]
        returns[legs_begun - 1, WHOLE] += leg.weight * rewards[row]
        plain[WHOLE] += rewards[row]
        while entry < len(rows) and rows[entry] == row:
            returns[legs_begun - 1, terms[entry]] += leg.weight * values[entry]
            plain[terms[entry]] += values[entry]
            entry += 1
        leg.weight = discounted_further(leg.weight, gamma)
        leg.still_steps += not (step.moved or step.hit)
        if step.ending:
            if step.ending != Ending.STOPPED:
                _finish(step, episode, legs_begun, groups)
        elif step.leg > leg.number:
            _begin_leg(episode, legs_begun, step.leg, step.step + 1)
            legs_begun += 1
    return legs_begun
