"""What can be learnt of a scheme in seconds, before any training: from play that is by turns skilled and aimless."""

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
from training.tuning.space import Amounts

_ENVIRONMENTS, _STEPS = 32, 1500
_SPELL: Final = 40  # steps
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

        Each may cost aimless play only this share of what skilled play gains. One that marks a lost episode is spared,
        and one that undoes a reward, as a step away undoes a step closer, stays as large as that reward.
        """
        rows, terms, _, values = scheme.score(self._steps).payments
        aimless, count = self._aimless[rows], len(scheme.paid)
        gain = values[~aimless & (values > 0)].sum() / max(int((~self._aimless).sum()), 1)
        pay = np.bincount(terms[aimless], values[aimless], count) / max(int(self._aimless.sum()), 1)
        times, fatal = np.bincount(terms[aimless], minlength=count), self.fatal_terms(scheme)
        amounts = {}
        for index, paid in enumerate(scheme.paid):
            if gain and -pay[index] > share * gain and not paid.term.is_potential and paid.term.name not in fatal:
                undone = (scheme.category_index == scheme.category_index[index]) & (pay > 0) & ~scheme.is_potential
                undone &= (times < _ALIKE * times[index]) & (times[index] < _ALIKE * times)
                least = float((pay[undone] * times[index] / times[undone]).max(initial=share * gain))
                amounts[paid.term.name] = paid.amount * min(least / -float(pay[index]), 1)
        return amounts

    def fatal_terms(
        self, scheme: Scheme, endings: tuple[Ending, ...] = (Ending.DEATH, Ending.OFF_ROUTE, Ending.DAMAGE_LIMIT)
    ) -> set[str]:
        """The penalties paid on most of the steps that lose an episode in one of these ways."""
        rows, terms, _, values = scheme.score(self._steps).payments
        fatal = set()
        for ending in endings:
            ends = self._steps.ending == ending.value
            times = np.bincount(terms[ends[rows] & (values < 0)], minlength=len(scheme.paid))
            fatal |= {
                scheme.term_names[index] for index in np.flatnonzero((2 * times > ends.sum()) & ~scheme.is_potential)
            }
        return fatal

    def ranking(self, scheme: Scheme) -> float:
        """Kendall's τ-b between the episodes' returns and how far they got, or 0 if they all got as far."""
        steps, ended = self._steps, self._steps.ending.nonzero()[0]
        returns = np.bincount(steps.episode, scheme.score(steps).clamped)[steps.episode[ended]]
        reached = np.where(steps.ending == Ending.WIN.value, np.iinfo(np.int16).max, steps.leg + steps.found)[ended]
        return rank_agreement(returns, reached, [np.ones(len(ended), np.bool_)]) or 0.0


def _is_aimless(episode: np.ndarray, step: np.ndarray) -> np.ndarray:
    """One spell in every two, three or four, so that some episodes get far."""
    period = 2 + episode % 3
    return (step // _SPELL + episode) % period == 0


def _by_turns(shard: Shard) -> Actions:
    aimless = _is_aimless(shard.status["episode"], shard.status["step"])
    return np.where(aimless, random_policy(shard), guide()(shard))
