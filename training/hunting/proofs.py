"""Plays a claim again from the scenario's start, and judges it by those rows alone."""

import numpy as np
from numpy.typing import NDArray

from data.batches import ended
from data.rows import Ending, Rows
from replay.env.environment import Environment
from replay.env.states import Trail
from rewards import Scheme
from rewards.scoring.scores import Reals
from training.hunting import wording
from training.hunting.accounts import TINY, Profile, discounted, for_ever, rescore
from training.hunting.exploit import Exploit, ExploitKind
from training.hunting.honest import HonestPlay, Win
from training.hunting.laps import EMPTY_LEDGER, LAPS, LEAST_STEPS, Ledger, Play, extend, standing

_REPEATS = 10  # how many more times the laps are scored, to wear out what pays only at first
_LASTING_SHARE = 0.5  # of its pay that a term must then have kept
_MOST_TERMS = 3  # to blame


class Prover:
    """`honest` is None where the guide cannot win, and then nothing is compared."""

    def __init__(self, environment: Environment, scheme: Scheme, profile: Profile, honest: HonestPlay | None) -> None:
        self._environment, self._scheme, self._profile, self._honest = environment, scheme, profile, honest

    def laps(self, trail: Trail, term: int, harm: bool) -> Exploit | None:
        """The exploit, if the trail ends in enough laps that this term pays for."""
        scheme, kin = self._scheme, self._profile.kin(term, harm)
        rows = self._environment.rows_along(trail, trail.origin)
        steps, terms, net = rescore(scheme, rows)
        everything = np.arange(len(steps))
        play = Play(steps.records, rows.ram[1:], terms[term], terms[kin].sum(axis=0), net)
        ledger = extend(EMPTY_LEDGER, play, everything, harm)
        if standing(ledger[-1]) < LAPS:
            return None
        start, *lap_ends = _last_laps(ledger)
        played, paid = steps.take(everything[start:]), terms[:, start:].sum(axis=1)
        by_lap = np.add.reduceat(terms, [start, *lap_ends[:-1]], axis=1)
        is_regular = (by_lap > 0).mean(axis=1) >= 0.5  # and not a windfall
        kind: ExploitKind
        if harm:
            kind, value = "harm", discounted(net[start:], scheme.gamma)
            shares = self._largest(paid * kin * is_regular, first=term)
            story = wording.harm(played, len(lap_ends), paid[kin].sum(), shares)
        else:
            _, later_terms, later_net = rescore(scheme, rows, start, _REPEATS)
            lasting = np.minimum(paid, np.where(paid > 0, later_terms[:, -len(played) :].sum(axis=1), 0))
            gain = net[start:].sum() - (paid - lasting).sum()
            if lasting[term] < _LASTING_SHARE * paid[term] or min(lasting[kin].sum(), gain) <= TINY:
                return None
            value = for_ever(later_net[start : -len(played)], later_net[-len(played) :], scheme.gamma)
            is_farming = 2 * np.count_nonzero(played.hit | played.blocked | played.picked_up) >= len(lap_ends)
            kind = "farming" if is_farming else "loop"
            category_gains = np.bincount(scheme.category_index, lasting)[scheme.category_index] > TINY
            regular = lasting * category_gains * is_regular
            shares = self._largest(regular * ~self._undone(terms[:, start:]), term) or self._largest(regular, term)
            story = wording.loop(played, len(lap_ends), gain, shares)
        return self._exploit(kind, list(shares), story, value, self._best_win(trail, start), rows, start, lap_ends)

    def giving_up(self, trail: Trail, start: int, to_beat: float = -np.inf) -> Exploit | None:
        """The exploit, if losing or standing still after step `start` beats a win from there."""
        rows = self._environment.rows_along(trail, trail.origin)
        steps, terms, net = rescore(self._scheme, rows)
        played, terms, gamma = steps.take(np.arange(start, len(steps))), terms[:, start:], self._scheme.gamma
        ending = Ending(rows.ending[-1])
        rewards = self._profile.of_giving_up(terms, net[start:], ends=ending != Ending.NONE)
        half = len(rewards) // 2
        value = discounted(rewards, gamma) if ending else for_ever(rewards[:half], rewards[half:], gamma)
        if ending == Ending.WIN or value <= to_beat:
            return None
        win = self._best_win(trail, start)
        if not (value > discounted(win.net, gamma) + TINY if win else value > TINY and not self._honest):
            return None
        gains = self._largest(terms[:, -1] - self._profile.most) if ending else {}
        of_trying = np.array([discounted(each, gamma) for each in win.terms]) if win else np.zeros(len(terms))
        costs = {name: -amount for name, amount in self._largest(-of_trying).items()}
        kind: ExploitKind = "dying" if ending == Ending.DEATH else "quitting" if ending else "idling"
        story = wording.giving_up(played, gains, costs)
        return self._exploit(kind, list(gains or costs), story, value, win, rows, start, [])

    def _best_win(self, trail: Trail, start: int) -> Win | None:
        wins = self._honest.wins(trail._replace(actions=trail.actions[:start])) if self._honest else []
        return wins[0] if wins else None

    def _undone(self, terms: Reals) -> NDArray[np.bool_]:
        """The rewards that a penalty of their category takes back, firing just as often."""
        paid, times, categories = terms.sum(axis=1), np.count_nonzero(terms, axis=1), self._scheme.category_index
        pairs = (categories[:, None] == categories) & (times[:, None] == times) & (paid[:, None] + paid <= TINY)
        return pairs.any(axis=1)

    def _largest(self, amounts: Reals, first: int | None = None) -> dict[str, float]:
        """The terms with the most, by name."""
        order = sorted(np.flatnonzero(amounts > TINY), key=lambda term: (term != first, -amounts[term]))
        return {self._scheme.term_names[term]: float(amounts[term]) for term in order[:_MOST_TERMS]}

    def _exploit(
        self,
        kind: ExploitKind,
        terms: list[str],
        story: str,
        value: float,
        win: Win | None,
        rows: Rows,
        start: int,
        lap_ends: list[int],
    ) -> Exploit:
        honest = discounted(win.net, self._scheme.gamma) if win else None
        return Exploit(
            kind=kind,
            terms=terms,
            message=f"{story} {wording.comparison(value, honest, endless=kind in ('loop', 'farming', 'idling'))}",
            exploit_return=value,
            honest_return=honest,
            first_step=start + 1,
            lap_ends=lap_ends,
            rows=ended(rows),
            info=self._environment.trace_info("hunt"),
        )


def _last_laps(ledger: Ledger) -> list[int]:
    """The step after which the fewest laps that make a proof begin, and then the step that ends each."""
    bounds = [int(ledger["step"][-1])]
    while len(bounds) <= LAPS or bounds[0] - bounds[-1] < LEAST_STEPS:
        bounds.append(int(ledger["lap_start"][bounds[-1] - 1]))
    return bounds[::-1]
