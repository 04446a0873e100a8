"""What a scheme pays for some steps, with its sound potentials left out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.batches import concatenate_rows, slice_rows
from data.rows import Rows
from replay.transitions import Tracker, Transitions
from rewards import Scheme
from rewards.scoring.scores import Reals

TINY = 1e-9  # a gain below this may be rounding


class Accounts(NamedTuple):
    steps: Transitions
    terms: Reals  # (terms, steps), after stripping
    net: Reals  # after the clamp


def score(scheme: Scheme, steps: Transitions) -> Accounts:
    """A potential that telescopes counts as nothing. One that does not counts for what it leaks."""
    scores = scheme.score(steps)
    terms, net = scores.matrix, scores.clamped
    terms[scheme.is_potential] = 0
    doubtful = [index for index, each in enumerate(scheme.paid) if each.term.is_potential and each.term.source_hash]
    if doubtful and scheme.gamma:
        order = np.argsort(steps.env_index, kind="stable")
        earlier, later = order[:-1], order[1:]
        follows = (steps.env_index[earlier] == steps.env_index[later]) & (steps.step[earlier] + 1 == steps.step[later])
        arrival = (scores.shaping + scores.potential)[earlier] / scheme.gamma
        gap = arrival - scores.potential[later]
        leak = np.zeros(len(steps))
        leak[later] = gap * (follows & (np.abs(gap) > 1e-6 * (1 + np.abs(arrival))))
        terms[doubtful], net = leak / len(doubtful), net + leak
    return Accounts(steps, terms, net)


def rescore(scheme: Scheme, rows: Rows, first_step: int = 0, repeats: int = 0) -> Accounts:
    """A whole episode, as if its steps after `first_step` were then played so many times more."""
    rows = concatenate_rows([rows, *[slice_rows(rows, first_step + 1)] * repeats])
    return score(scheme, Tracker().advance(rows._replace(step=np.arange(len(rows.step), dtype=np.int32))))


def discounted(rewards: Reals, gamma: float) -> float:
    return float(rewards @ gamma ** np.arange(len(rewards)))


def for_ever(opening: Reals, cycle: Reals, gamma: float) -> float:
    """The discounted return of some rewards, and then of others over and over."""
    once = discounted(cycle, gamma)
    if gamma == 1:
        return float(opening.sum()) if abs(once) < TINY else once * np.inf
    return discounted(opening, gamma) + gamma ** len(opening) * once / (1 - gamma ** len(cycle))


class Profile:
    """When each term has been seen to pay. A term is code, so nothing else tells what it pays for."""

    def __init__(self, scheme: Scheme) -> None:
        self._categories = scheme.category_index
        self._named_health = np.array([each.term.category == "health" for each in scheme.paid], np.bool_)
        self.has_paid = np.zeros(len(scheme.paid), np.bool_)
        self.gains = np.zeros(len(scheme.paid), np.int64)  # how many steps it paid for, that ended nothing
        self.most = np.zeros(len(scheme.paid))  # that it paid for one of those
        self.about_harm = np.ones(len(scheme.paid), np.bool_)  # it has fired only on damage or healing

    def add(self, accounts: Accounts) -> None:
        steps, terms, _ = accounts
        going_on = terms[:, ~steps.terminated]
        self.has_paid |= (terms > 0).any(axis=1)
        self.gains += (going_on > 0).sum(axis=1)
        self.most = np.maximum(self.most, going_on.max(axis=1, initial=0))
        self.about_harm &= ~terms[:, (steps.damage == 0) & (steps.healing == 0)].any(axis=1)

    def kin(self, term: int, harm: bool) -> NDArray[np.bool_]:
        """The terms that are meant to balance this one."""
        return self.about_harm | self._named_health if harm else self._categories == self._categories[term]

    def of_giving_up(self, terms: Reals, net: Reals, ends: bool) -> Reals:
        """The steps' costs, and what an ending pays beyond any other step: the gains on the way are honest ones."""
        gains = np.maximum(terms, 0)
        if ends:
            gains[:, -1] = np.minimum(gains[:, -1], self.most)
        return np.minimum(net, (terms - gains).sum(axis=0))
