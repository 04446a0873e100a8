"""The search for one term's laps. Each term has an archive of its own, so that a rich exploit masks no other."""

from collections import defaultdict
from random import Random
from typing import NamedTuple

import numpy as np

from data.rows import GRID_COLUMNS
from replay.env.states import State, Trail
from replay.search.archive import Archive, Cell, Entry
from replay.search.bursts import Attempt, Excursion
from replay.search.habits import Habit, Plan
from replay.zelda.events.facts import Step
from replay.zelda.ram.state import Ram
from training.hunting.laps import EMPTY_LEDGER, LAPS, LONGEST_LAP, NEVER, Ledger, Play, extend, outlook
from training.hunting.ratings import Phase, Rating, rate_harm, rate_loop
from training.hunting.tactics import Experience, plan_for

_CAPACITY = 400
_PULL = 30.0  # how many times a region's priority rises with each lap
_PATIENCE = 400  # attempts with no new best, after which a chase gets half of its share
_BY_ROOM, _ROOM_PATIENCE = 0.4, 30
_RICHER = 1.15  # than the last claim, that the next must be
_LONGEST_SERIES = 3000  # steps of laps, since every proof plays them again
_TRUST = 0.5  # the share of attempts that follow a hunch, where there is one
_STAMINA = 0.8  # the chance that a plan which needs time, and has done no harm yet, goes on for another burst
_SLOW_HABITS = (Habit.FIGHT, Habit.SHIELD, Habit.GO_TO, Habit.LEAVE)


class Purpose(NamedTuple):
    chase: Chase
    tactic: int


class Notes(NamedTuple):
    ledger: Ledger
    base: int  # the line from which a lap is open
    rating: Rating
    paying_plan: Plan


class _Headway:
    """The highest level so far, and how long ago it was reached."""

    def __init__(self) -> None:
        self.best, self.attempts_since = 0.0, 0

    def note(self, level: float) -> None:
        if level > self.best:
            self.best, self.attempts_since = level, 0


class Chase:
    def __init__(self, term: int, harm: bool) -> None:
        self.term, self.harm = term, harm
        self.archive = Archive(_CAPACITY)
        self.claim: Trail | None = None  # play that seems to end in enough laps
        self._pace_to_beat = -np.inf
        self._headway, self._by_room = _Headway(), defaultdict[int, _Headway](_Headway)
        self._is_repaid = harm  # the term has paid twice with no getting on between
        self._renewing: dict[int, bool] = {}
        self._unfinished: list[Attempt] = []
        self._experience = {phase: Experience() for phase in Phase}

    @property
    def promise(self) -> float:
        """Its weight among the chases. Once it has enough laps, it seeks only richer ones."""
        best = self._headway.best
        hope = 0.15 if not self._is_repaid else 1 + best / 2 if best < LAPS else 2
        return hope / (1 + self._headway.attempts_since / _PATIENCE)

    def take_claim(self) -> Trail | None:
        claim, self.claim = self.claim, None
        self._pace_to_beat *= _RICHER
        return claim

    def choose(self, random: Random) -> Attempt:
        self._headway.attempts_since += 1
        if self._unfinished:
            attempt = self._unfinished.pop()
            if random.random() < _STAMINA:
                return attempt
        entry = self._draw(random)
        ledger, base, rating, paying_plan = entry.notes
        tactic = rating.hunch
        if tactic is None or random.random() >= _TRUST:
            tactic = self._experience[rating.phase].pick(random)
        plan = plan_for(tactic, ledger, base, entry.state.trail.actions, paying_plan, random)
        return Attempt(entry, plan, Purpose(self, tactic))

    def follow(self, excursion: Excursion, play: Play) -> None:
        """Keep an excursion's stops. One that began elsewhere is taken up from its start."""
        (start, plan, purpose), rows, stops = excursion
        before: Notes | None = start.notes if start and purpose and purpose.chase is self else None
        past = before.ledger if before else EMPTY_LEDGER
        ledger = extend(past, play, rows, self.harm)
        first, has_worked, entry = len(ledger) - len(rows), False, None
        for steps, state in stops:
            lines = ledger[: first + steps]
            is_paid = bool(lines["paid_at"][-1] >= ledger["step"][first])
            paying_plan = before.paying_plan if before and not is_paid else plan
            row = rows[steps - 1]
            entry = self._offer(lines, play.steps[row], play.ram[row], state, paying_plan)
            if before and entry:
                must_earn = not self.harm and before.rating.phase != Phase.CLOSE
                has_earned = is_paid and bool(lines["kin"][-1] > past["kin"][-1])
                has_worked |= entry.notes.rating.level > before.rating.level or (must_earn and has_earned)
        if before:
            self._experience[before.rating.phase].add(purpose.tactic, has_worked)
            if entry and stops[-1].steps == len(rows) and _is_unfinished(plan, before, entry.notes):
                self._unfinished.append(Attempt(entry, plan, purpose))

    def _draw(self, random: Random) -> Entry:
        """Some attempts are shared out by room, or slow laps in one would starve quick ones in another."""
        if self.harm or random.random() >= _BY_ROOM:
            return self.archive.draw(random)
        weights = [
            (1 + each.best) * (4 if room in self._renewing else 1) / (1 + each.attempts_since / _ROOM_PATIENCE) ** 2
            for room, each in self._by_room.items()
        ]
        (room,) = random.choices(list(self._by_room), weights)
        self._by_room[room].attempts_since += 1
        return self.archive.draw(random, lambda region: region[1] == room)

    def _offer(self, ledger: Ledger, step: Step, ram: Ram, state: State, paying_plan: Plan) -> Entry | None:
        base, laps, gained = outlook(ledger, self.harm)
        start, now = ledger[base], ledger[-1]
        age = int(now["step"] - max(now["paid_at"], ledger["step"][0]))
        is_cold = not laps and (age >= LONGEST_LAP or (now["paid_at"] == NEVER and not self.harm))
        if is_cold or (laps == LAPS and start["step"] - start["first_start"] > _LONGEST_SERIES):
            return None
        if laps == LAPS and start["pace"] > self._pace_to_beat:
            self.claim = state.trail._replace(actions=state.trail.actions[: start["step"]])
            self._pace_to_beat = float(start["pace"])
        if self.harm:
            rating = rate_harm(start, now, laps, step, ram)
        else:
            rating = rate_loop(start, now, laps, gained, step, self._renewing)
        row, column = divmod(int(now["point"]), GRID_COLUMNS)
        spot = (int(now["place"]), row >> 2, column >> 2, int(now["enemies"]), int(now["hit_points"]), age >> 4)
        entry = Entry(state, rating.score, Notes(ledger, base, rating, paying_plan))
        region = (rating.level, rating.room, *rating.traits)
        self.archive.offer(Cell(region, spot, _PULL ** (rating.level + rating.favour)), entry)
        self._is_repaid |= bool(now["payments"] > 1)
        self._headway.note(rating.level)
        self._by_room[rating.room].note(rating.level)
        return entry


def _is_unfinished(plan: Plan, before: Notes, after: Notes) -> bool:
    then, now = before.ledger[-1], after.ledger[-1]
    is_as_it_was = now["wounds"] == then["wounds"] and now["place"] == then["place"]
    wants_the_same = (after.rating.phase, after.rating.hunch) == (before.rating.phase, before.rating.hunch)
    return plan.habit in _SLOW_HABITS and is_as_it_was and wants_the_same and after.rating.level >= before.rating.level
