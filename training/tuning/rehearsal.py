"""What can be learnt of a scheme in seconds, before any training: from play that is by turns skilled and aimless."""

from collections.abc import Callable
from itertools import compress
from typing import Final

import numpy as np

from data.rows import Ending
from replay.env.environment import Environment
from replay.env.policies import guide, random_policy
from replay.env.shard import Actions, Shard
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from rewards.analysis.agreement import rank_agreement
from training.tuning.space import Amounts, usual_sign

_ENVIRONMENTS, _STEPS = 32, 1500
_SPELL: Final = 40  # steps
_LOSSES: Final = (Ending.DEATH, Ending.OFF_ROUTE, Ending.DAMAGE_LIMIT)
_NOTABLE: Final = 0.02  # of what skilled play gains
_RARE: Final = 0.005  # of the steps: terms below this may fire as often by chance
_SHUNNED: Final = 3  # how many times as much of a penalty skilled play pays
_DENSE: Final = 0.25  # the share of skilled steps on which a term must pay, to show the way
_ALIKE: Final = 1.5  # two terms fire about as often if neither does so this many times as much


class Rehearsal:
    def __init__(self, game: Game, scenario: Scenario, guidance: str, engine: str, seed: int) -> None:
        with Environment(game, scenario, _ENVIRONMENTS, seed=seed, guidance=guidance, engine=engine) as environment:
            (shard,) = environment.shards
            shard.play(_by_turns, min(_STEPS, 3 * scenario.max_steps))
            self._steps = steps = shard.take().steps
        self._aimless = _is_aimless(steps.episode, steps.step - 1)

    def fumbles(self, scheme: Scheme, share: float) -> Amounts:
        """Smaller amounts for the penalties that would teach a clumsy agent to do nothing.

        Each may cost aimless play only this share of what skilled play gains. One that marks a lost episode or a wrong
        turn is spared, and one that undoes a reward stays as large as that reward.
        """
        gain, (_, pay), floors = self._gain(scheme), self._pay(scheme), self.undoing(scheme)
        fumbling = self._paid_on(scheme, self._steps.same_room, 0) - self.fatal_terms(scheme)
        return {
            name: -min(max(paid.amount * share * gain / cost, floors.get(name, 0.0)), -paid.amount)
            for name, paid, cost in zip(scheme.term_names, scheme.paid, pay.tolist(), strict=True)
            if gain and -cost > share * gain and paid.amount < 0 and name in fumbling
        }

    def undoing(self, scheme: Scheme) -> Amounts:
        """The penalties that undo a reward, as a step away undoes a step closer, each with the size that it takes."""
        (_, rates), (_, pay) = self._firing(scheme), self._pay(scheme)
        sizes = {}
        for index in np.flatnonzero((pay < 0) & ~scheme.is_potential & (rates > _RARE)):
            kin = (scheme.category_index == scheme.category_index[index]) & ~scheme.is_potential
            if (undone := kin & (pay > 0) & _are_alike(rates, rates[index])).any():
                times_as_large = (pay[undone] / rates[undone]).max() / (pay[index] / rates[index])
                sizes[scheme.term_names[index]] = float(scheme.paid[index].amount * times_as_large)
        return sizes

    def earners(self, scheme: Scheme) -> list[str]:
        """The rewards that skilled play earns and aimless play does not, with the penalties that undo them."""
        skilled, aimless = self._pay(scheme)
        earning = (skilled > _ALIKE * aimless.clip(min=0)) & (skilled > _NOTABLE * self._gain(scheme))
        return [*compress(scheme.term_names, earning & ~scheme.is_potential), *self.undoing(scheme)]

    def signposts(self, scheme: Scheme) -> Amounts:
        """Terms that are off, and would pay skilled play on most steps, in place of their category's potentials.

        Each comes with a penalty that undoes it in aimless play, or there would be a loop. A potential leaves the best
        policy as it is, which is also why it can teach so little.
        """
        probe = scheme.with_overrides(
            {name: usual_sign(scheme, name) for name in scheme.catalogue if name not in scheme.term_names}
        )
        skilled, aimless = self._firing(probe)
        is_off = np.array([name not in scheme.term_names for name in probe.term_names])
        rewards = np.array([paid.amount > 0 for paid in probe.paid]) & ~probe.is_potential
        leading = rewards & (skilled > _DENSE) & (skilled > _ALIKE * aimless)
        if (leading & ~is_off).any():
            return {}
        for index in np.flatnonzero(leading):
            kin = probe.category_index == probe.category_index[index]
            undoing = kin & ~rewards & ~probe.is_potential & is_off & _are_alike(aimless, aimless[index])
            if undoing.any():
                opposite = np.flatnonzero(undoing)[np.abs(aimless - aimless[index])[undoing].argmin()]
                potentials = [probe.paid[each] for each in np.flatnonzero(kin & probe.is_potential)]
                size = max((abs(each.amount) for each in potentials), default=self._gain(scheme))
                pair = {probe.term_names[index]: size, probe.term_names[opposite]: -size}
                return pair | {each.term.name: 0.0 for each in potentials} if size else {}
        return {}

    def shunned(self, scheme: Scheme, paid_per_step: Amounts) -> list[str]:
        """The penalties that skilled play must pay, and that an agent has learnt to avoid."""
        costs, _ = self._pay(scheme)
        spared = {*self.fatal_terms(scheme), *self.undoing(scheme), *compress(scheme.term_names, scheme.is_potential)}
        return [
            name
            for cost, name in sorted(zip(costs.tolist(), scheme.term_names, strict=True))
            if name not in spared and cost < _SHUNNED * paid_per_step.get(name, 0.0) <= 0
        ]

    def fatal_terms(self, scheme: Scheme) -> set[str]:
        """The penalties paid on most of the steps that lose an episode in one way."""
        return {name for ending in _LOSSES for name in self._paid_on(scheme, self._steps.ending == ending.value, 0.5)}

    def ranking(self, scheme: Scheme) -> float:
        """Kendall's τ-b between the episodes' returns and how far they got, or 0 if they all got as far."""
        steps, ended = self._steps, self._steps.ending.nonzero()[0]
        returns = np.bincount(steps.episode, scheme.score(steps).clamped)[steps.episode[ended]]
        reached = np.where(steps.ending == Ending.WIN.value, np.iinfo(np.int16).max, steps.leg + steps.found)[ended]
        return rank_agreement(returns, reached, [np.ones(len(ended), np.bool_)]) or 0.0

    def _gain(self, scheme: Scheme) -> float:
        """What a skilled step is paid, before its penalties."""
        return float(self._per_step(scheme, lambda values: values.clip(min=0))[0].sum())

    def _paid_on(self, scheme: Scheme, chosen: np.ndarray, share: float) -> set[str]:
        """The penalties paid on more than this share of the chosen steps."""
        rows, terms, _, values = scheme.score(self._steps).payments
        times = np.bincount(terms[chosen[rows] & (values < 0)], minlength=len(scheme.paid))
        return set(compress(scheme.term_names, (times > share * chosen.sum()) & ~scheme.is_potential))

    def _firing(self, scheme: Scheme) -> tuple[np.ndarray, ...]:
        """The share of skilled steps on which each term fires, and that of aimless ones."""
        return self._per_step(scheme, lambda values: np.ones(len(values)))

    def _pay(self, scheme: Scheme) -> tuple[np.ndarray, ...]:
        """What each term pays a skilled step, and an aimless one."""
        return self._per_step(scheme, lambda values: values)

    def _per_step(self, scheme: Scheme, weigh: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, ...]:
        rows, terms, _, values = scheme.score(self._steps).payments
        return tuple(
            np.bincount(terms, weigh(values) * kind[rows], len(scheme.paid)) / max(int(kind.sum()), 1)
            for kind in (~self._aimless, self._aimless)
        )


def _are_alike(rates: np.ndarray, rate: float) -> np.ndarray:
    return (rates < _ALIKE * rate) & (rate < _ALIKE * rates)


def _is_aimless(episode: np.ndarray, step: np.ndarray) -> np.ndarray:
    """One spell in every two, three or four, so that some episodes get far."""
    period = 2 + episode % 3
    return (step // _SPELL + episode) % period == 0


def _by_turns(shard: Shard) -> Actions:
    aimless = _is_aimless(shard.status["episode"], shard.status["step"])
    return np.where(aimless, random_policy(shard), guide()(shard))
