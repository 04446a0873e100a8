"""The search for one term's laps. Each term has an archive of its own, so that a rich exploit masks no other."""

from collections.abc import Container
from random import Random
from typing import NamedTuple

import numpy as np

from data.rows import GRID_COLUMNS
from replay.env.states import State, Trail
from replay.search.archive import Archive, Cell, Entry
from replay.search.bursts import Attempt, Excursion
from replay.search.habits import Habit, Plan, improvise
from replay.zelda.events.facts import Step
from replay.zelda.tasks.route import way_back
from rewards.scoring.scores import Reals
from training.hunting.accounts import Accounts
from training.hunting.laps import EMPTY_LEDGER, LAPS, LONGEST_LAP, NEVER, Ledger, extend, outlook
from training.hunting.ratings import Phase, Rating, rate_harm, rate_loop

_CAPACITY = 400
_PULL = 12.0  # how many times a region's priority rises with each lap
_PATIENCE = 400  # attempts with no new best, after which a chase gets half of its share
_REFINING_HOPE = 2.0  # once there is a proof, and only richer laps are sought
_RICHER = 1.15
_LONGEST_SERIES = 2000  # steps of laps, since every proof replays them
_STAMINA = 0.8  # the chance that a plan which has done no harm yet goes on for another burst
_PATIENT_HABITS = (Habit.FIGHT, Habit.SHIELD, Habit.GUIDE, Habit.GO_TO, Habit.LEAVE)
_FIDDLING = 0.5  # the share of attempts that are random, from a doorway where Link has just been paid

# Tactics beside the habits: the last lap's actions again, the way back to its start, and the plan that last paid.
_REPEAT, _RETURN, _PERSIST = range(len(Habit), len(Habit) + 3)
_TACTICS = range(_PERSIST + 1)


class Purpose(NamedTuple):
    chase: "Chase"
    tactic: int


class Notes(NamedTuple):
    ledger: Ledger
    base: int  # the line from which a lap is open
    rating: Rating
    paying_plan: Plan


class Chase:
    """It learns which tactics work as it goes. `renewing` holds the rooms where enemies have been seen to come back."""

    def __init__(self, term: int, harm: bool, renewing: Container[int]) -> None:
        self.term, self.harm, self._renewing = term, harm, renewing
        self.archive = Archive(_CAPACITY)
        self.claim: Trail | None = None  # play that seems to end in enough laps
        self._pace_to_beat = -np.inf
        self._best, self._attempts_since_best = 0.0, 0
        self._unfinished: list[Attempt] = []
        self._is_repaid = harm  # the term has paid twice with no getting on between
        self._uses, self._successes = np.zeros((2, len(Phase), len(_TACTICS))).tolist()

    @property
    def promise(self) -> float:
        hope = 1 + min(self._best, 8) / 2 if self._is_repaid else 0.15
        return (hope if self._best < LAPS else _REFINING_HOPE) / (1 + self._attempts_since_best / _PATIENCE)

    def take_claim(self) -> Trail | None:
        """The chase goes on, and its next claim must be clearly richer."""
        claim, self.claim = self.claim, None
        self._pace_to_beat *= _RICHER
        return claim

    def choose(self, random: Random) -> Attempt:
        self._attempts_since_best += 1
        if self._unfinished and random.random() < _STAMINA:
            return self._unfinished.pop()
        del self._unfinished[-1:]
        entry = self.archive.draw(random)
        ledger, _, rating, _ = entry.notes
        uses, successes = self._uses[rating.phase], self._successes[rating.phase]
        merits = [((won + 0.3) / (used + 3)) ** 2 for won, used in zip(successes, uses, strict=True)]
        floor = sum(merits) / len(merits) / 4
        (tactic,) = random.choices(_TACTICS, [merit + floor for merit in merits])
        plan = _plan(tactic, entry, random)
        if rating.phase == Phase.START and _is_paid_doorway(ledger) and random.random() < _FIDDLING:
            tactic, plan = Habit.WANDER, Plan(Habit.WANDER, mistakes=1.0)
        return Attempt(entry, plan, Purpose(self, tactic))

    def follow(self, excursion: Excursion, accounts: Accounts, kin: Reals) -> None:
        """Keep an excursion's stops. One that began elsewhere is taken up from its start."""
        (start, plan, purpose), rows, stops = excursion
        before: Notes | None = start.notes if start and purpose and purpose.chase is self else None
        records, past = accounts.steps.records, before.ledger if before else EMPTY_LEDGER
        ledger = extend(past, records, rows, accounts.terms[self.term], kin, accounts.net, self.harm)
        first, has_worked, entry = len(ledger) - len(rows), False, None
        for steps, state in stops:
            lines = ledger[: first + steps]
            is_paid = bool(lines["paid_at"][-1] >= ledger["step"][first])
            paying_plan = before.paying_plan if before and not is_paid else plan
            entry = self._offer(lines, records[rows[steps - 1]], state, paying_plan)
            if before and entry:
                earning = not self.harm and before.rating.phase != Phase.CLOSE
                has_gained = is_paid and lines["kin"][-1] > past["kin"][-1]
                has_worked |= bool(entry.notes.rating.level > before.rating.level or (earning and has_gained))
        if not before:
            return
        self._uses[before.rating.phase][purpose.tactic] += 1
        self._successes[before.rating.phase][purpose.tactic] += has_worked
        is_unharmed = entry and stops[-1].steps == len(rows) and not accounts.steps.hurt[rows].any()
        if is_unharmed and entry and plan.habit in _PATIENT_HABITS:
            rating = entry.notes.rating
            has_arrived = plan.habit == Habit.GO_TO and ledger["point"][-1] == plan.target and rating.phase != Phase.CLOSE
            if rating.level >= before.rating.level and rating.phase == before.rating.phase and not has_arrived:
                self._unfinished.append(Attempt(entry, plan, purpose))

    def _offer(self, ledger: Ledger, step: Step, state: State, paying_plan: Plan) -> Entry | None:
        base, laps, gained = outlook(ledger, self.harm)
        start, now = ledger[base], ledger[-1]
        age = int(now["step"] - now["paid_at"])
        if now["paid_at"] == NEVER or (age >= LONGEST_LAP and not laps):
            return None
        if start["step"] - start["first_start"] > _LONGEST_SERIES and not self.harm:
            return None
        if laps == LAPS and start["pace"] > self._pace_to_beat:
            self.claim = state.trail._replace(actions=state.trail.actions[: start["step"]])
            self._pace_to_beat = float(start["pace"])
        if self.harm:
            assert state.history.ram is not None
            rating = rate_harm(start, now, laps, step, state.history.ram)
        else:
            rating = rate_loop(start, now, laps, gained, step, self._renewing)
        row, column = divmod(int(now["point"]), GRID_COLUMNS)
        spot = (int(now["place"]), row >> 2, column >> 2, int(now["enemies"]), int(now["hit_points"]), age >> 4)
        cell = Cell((rating.level, *rating.region), spot, _PULL ** (rating.level + rating.favour))
        self.archive.offer(cell, entry := Entry(state, rating.score, Notes(ledger, base, rating, paying_plan)))
        self._is_repaid |= bool(now["payments"] > 1)
        if rating.level > self._best:
            self._best, self._attempts_since_best = rating.level, 0
        return entry


def _is_paid_doorway(ledger: Ledger) -> bool:
    now = ledger[-1]
    return bool(now["paid_at"] == now["step"] and (len(ledger) == 1 or now["place"] != ledger["place"][-2]))


def _plan(tactic: int, entry: Entry, random: Random) -> Plan:
    if tactic < len(Habit):
        return improvise(Habit(tactic), random)
    ledger, base, _, paying_plan = entry.notes
    start, now = ledger[base], ledger[-1]
    mistakes = random.choice((0.0, 0.0, 0.1))
    if tactic == _PERSIST:
        return paying_plan._replace(mistakes=max(mistakes, paying_plan.mistakes))
    if tactic == _REPEAT:
        actions = entry.state.trail.actions
        if not start["laps"]:
            return Plan(Habit.CYCLE, mistakes, script=actions[-random.randint(1, 12) :])
        lap = actions[start["lap_start"] : start["step"]]
        phase = int(now["step"] - start["step"]) % len(lap)
        script = lap[phase:] + lap[:phase]
        if len(script) > 1 and random.random() < 0.5:  # a shorter lap pays more often
            cut = random.randrange(len(script))
            script = script[:cut] + script[cut + random.randint(1, min(2, len(script) - 1)) :]
        return Plan(Habit.CYCLE, mistakes, script=script)
    if now["place"] == start["place"]:
        return Plan(Habit.GO_TO, mistakes, int(start["point"]))
    places = ledger["place"][base:]
    came_from = places[np.argmax(places == now["place"]) - 1]
    return Plan(Habit.LEAVE, mistakes, way_back(int(now["place"]), int(came_from)))
