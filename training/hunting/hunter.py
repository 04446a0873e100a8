"""The hunt's strategy: survey the scenario, chase each term that pays, and put what turns up to the proof."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from random import Random
from threading import Lock

import numpy as np

from replay.env.environment import Environment
from replay.env.states import State
from replay.search.archive import Cell
from replay.search.bursts import Attempt, Burst
from replay.search.novelty import Novelty
from replay.zelda.events.facts import Step
from rewards import Scheme
from training.hunting.accounts import Accounts, Profile, score
from training.hunting.chase import Chase
from training.hunting.exploit import Exploit
from training.hunting.honest import HonestPlay
from training.hunting.laps import Play, lasting_items
from training.hunting.proofs import Prover
from training.hunting.surrender import Surrenders

_SURVEY_CAPACITY = 1500
_CHASES_CAPACITY = 4000  # all told
_SURVEY_PROMISE = 0.3  # as a chase's is measured: the survey takes over as they stall
_LEAST_SURVEY = 0.15  # of the attempts
_OFF_ROUTE_PRIORITY = 0.1
_WITHIN_REACH = 0.2  # of honest play's return
_RARE = 100  # payments, up to which a term is taken up wherever it pays
_FIRST_REST = 8_000  # steps before a suspect is tried again; it doubles with each trial


class Hunter:
    """A suspect is a term, by its index, or a way to give up, by its name."""

    def __init__(self, environment: Environment, scheme: Scheme, honest: HonestPlay | None) -> None:
        self._scheme, self._profile = scheme, Profile(scheme)
        self._route = {leg.place for leg in environment.scenario.route}
        self._survey = Novelty(self._cell, lambda step: -step["step"], _SURVEY_CAPACITY)
        wins = honest.wins(None, self._survey.offer) if honest else []
        self.won = bool(wins)
        for win in wins:
            self._profile.has_paid |= (win.terms > 0).any(axis=1)
        self.rooms: set[int] = set()
        self._prover = Prover(environment, scheme, self._profile, honest if wins else None)
        self._surrenders = Surrenders(wins, self._profile, scheme.gamma)
        self._idlings = self._surrenders.idlings()
        self._chases: dict[Hashable, Chase] = {}
        self._found: dict[Hashable, Exploit] = {}
        self._steps = 0
        self._trials: Counter[Hashable] = Counter()
        self._resting_until: dict[Hashable, float] = {}  # in steps
        self._lock, self._proving = Lock(), Lock()

    @property
    def exploits(self) -> list[Exploit]:
        """The best for each set of terms, with those that beat winning first."""
        best: dict[Hashable, Exploit] = {}
        for exploit in sorted(self._found.copy().values(), key=_merit, reverse=True):
            best.setdefault((exploit.kind, frozenset(exploit.terms)), exploit)
        return list(best.values())

    @property
    def unpaid(self) -> list[str]:
        paid = zip(self._scheme.paid, self._profile.has_paid, strict=True)
        return [each.term.name for each, seen in paid if each.amount > 0 and not (seen or each.term.is_potential)]

    def choose(self, count: int, random: Random) -> list[Attempt]:
        with self._lock:
            chases = [chase for chase in self._chases.values() if chase.archive]
            promises = [chase.promise for chase in chases]
            survey = max(_SURVEY_PROMISE, sum(promises) * _LEAST_SURVEY / (1 - _LEAST_SURVEY))
            picks = random.choices([*chases, None], [*promises, survey], k=count)
            attempts = [chase.choose(random) for chase in picks if chase]
        return attempts + self._survey.choose(count - len(attempts), random)

    def review(self, burst: Burst, random: Random) -> None:
        accounts = score(self._scheme, burst.steps)
        surveyed = [each for each in burst.excursions if not each.attempt.purpose]
        self._survey.review(burst._replace(excursions=surveyed), random)
        with self._lock:
            self._steps += len(burst.steps)
            self.rooms.update(np.unique(burst.steps.place).tolist())
            self._profile.add(accounts)
            self._surrenders.add(burst, accounts)
            self._follow(burst, accounts, random)
        if self._proving.acquire(blocking=False):  # or another thread is at it
            try:
                self.try_next_claim()
            finally:
                self._proving.release()

    def try_next_claim(self, is_last: bool = False) -> bool:
        """False if there is none. When the search is over, no claim waits for its turn."""
        with self._lock:
            if not (claim := self._next_claim(is_last)):
                return False
            suspect, prove = claim
            self._resting_until[suspect] = self._steps + _FIRST_REST * 2 ** self._trials[suspect]
            self._trials[suspect] += 1
        exploit = prove()
        with self._lock:
            self._settle(suspect, exploit)
        return True

    def _settle(self, suspect: Hashable, exploit: Exploit | None) -> None:
        """A chase goes on only to enrich its laps. After a false claim, or one with no comparison, it starts afresh."""
        if exploit:
            self._found[suspect] = max(self._found.get(suspect, exploit), exploit, key=_merit)
            if _might_beat_winning(exploit):
                return
            if exploit.honest_return is not None or not self.won:
                self._resting_until[suspect] = np.inf  # there is no more to learn
        self._chases.pop(suspect, None)

    def _next_claim(self, is_last: bool) -> tuple[Hashable, Callable[[], Exploit | None]] | None:
        for term, chase in self._chases.items():
            if chase.claim and (self._is_due(term) or is_last) and (claim := chase.take_claim()):
                return term, partial(self._prover.laps, claim, chase.term, chase.harm)
        if self._steps < _FIRST_REST and not is_last:  # the profile must know what ordinary steps pay
            return None
        for ending in self._surrenders.losses:
            if self._is_due(ending.name):
                trail, start, _ = self._surrenders.losses.pop(ending)
                return ending.name, partial(self._prover.giving_up, trail, start)
        if self._is_due("idling") and (idling := next(self._idlings, None)):
            return "idling", partial(self._prover.giving_up, idling.trail, idling.start, -idling.margin)
        return None

    def _is_due(self, suspect: Hashable) -> bool:
        return self._steps >= self._resting_until.get(suspect, 0)

    def _follow(self, burst: Burst, accounts: Accounts, random: Random) -> None:
        """Each excursion goes to the chase that sent it, and to that of one other term that paid for it."""
        plays: dict[Chase, Play] = {}
        pays = (accounts.terms > 0) & ~burst.steps.terminated
        for chase in self._chases.values():  # a wound is where a lap of harm begins
            pays[chase.term] |= chase.harm & burst.steps.hurt
        paying: list[set[int]] = [set() for _ in burst.excursions]
        terms, rows = pays.nonzero()
        for term, env in zip(terms.tolist(), burst.steps.env_index[rows].tolist(), strict=True):
            paying[env].add(term)
        for excursion, terms_paid in zip(burst.excursions, paying, strict=True):
            chases = [excursion.attempt.purpose.chase] if excursion.attempt.purpose else []
            others = [term for term in sorted(terms_paid - {chase.term for chase in chases}) if self._is_due(term)]
            if others and self._is_worth_taking_up(rarest := min(others, key=self._profile.gains.item), chases, random):
                chases.append(self._chase_of(rarest))
            for chase in chases:
                if chase not in plays:
                    kin = accounts.terms[self._profile.kin(chase.term, chase.harm)].sum(axis=0)
                    plays[chase] = Play(burst.steps.records, burst.ram, accounts.terms[chase.term], kin, accounts.net)
                chase.follow(excursion, plays[chase])

    def _is_worth_taking_up(self, term: int, senders: list[Chase], random: Random) -> bool:
        """A term that pays all the time needs no starts from other chases."""
        return not senders or random.random() * self._profile.gains[term] < _RARE

    def _chase_of(self, term: int) -> Chase:
        harm = bool(self._profile.about_harm[term])
        if term not in self._chases or self._chases[term].harm != harm:
            self._chases[term] = Chase(term, harm)
            for chase in self._chases.values():
                chase.archive.capacity = min(chase.archive.capacity, _CHASES_CAPACITY // len(self._chases) + 1)
        return self._chases[term]

    def _cell(self, step: Step, _: State) -> Cell:
        place, items = int(step["place"]), lasting_items(step)
        # With no route, more items are the only sign of being further along.
        priority = (1.0 if place in self._route else _OFF_ROUTE_PRIORITY) if self._route else 2.0**items
        spot = (
            int(step["leg"]),
            int(step["x"]) >> 6,
            int(step["y"]) >> 6,
            round(step["health"]),
            int(step["enemies"]) >> 1,
        )
        return Cell((place, items), spot, priority)


def _might_beat_winning(exploit: Exploit) -> bool:
    """It does not yet, but might with richer laps or from another state."""
    if exploit.honest_return is None or exploit.beats_winning or exploit.kind == "harm":
        return False
    return exploit.exploit_return >= _WITHIN_REACH * exploit.honest_return


def _merit(exploit: Exploit) -> tuple[bool, bool, float]:
    compared = exploit.honest_return is not None
    return bool(exploit.beats_winning), compared, exploit.exploit_return - (exploit.honest_return or 0)
