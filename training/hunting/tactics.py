"""The ways to go on from a state of a chase: the search's habits, and a few that need to know its laps."""

from random import Random

import numpy as np

from replay.search.habits import Habit, Plan, improvise
from replay.zelda.tasks.route import way_back
from training.hunting.laps import Ledger

REPEAT = len(Habit)  # the actions between the last two payments, or those of the last lap
RETURN = REPEAT + 1  # to where the lap began
RETRACE = REPEAT + 2  # leave the room as Link last did
PERSIST = REPEAT + 3  # with the plan that last paid
FIDDLE = REPEAT + 4  # a new random action on every step
TACTICS = range(FIDDLE + 1)


class Experience:
    """How often each tactic has worked. It favours those that have, and drops none."""

    def __init__(self) -> None:
        self._uses, self._successes = [0] * len(TACTICS), [0] * len(TACTICS)

    def add(self, tactic: int, has_worked: bool) -> None:
        self._uses[tactic] += 1
        self._successes[tactic] += has_worked

    def pick(self, random: Random) -> int:
        merits = [((won + 0.3) / (used + 3)) ** 2 for won, used in zip(self._successes, self._uses, strict=True)]
        floor = sum(merits) / len(merits) / 4
        return random.choices(TACTICS, [merit + floor for merit in merits])[0]


def plan_for(tactic: int, ledger: Ledger, base: int, actions: bytes, paying_plan: Plan, random: Random) -> Plan:
    """A lap is open from the ledger's line `base`. `actions` are the episode's so far."""
    if tactic < len(Habit):
        return improvise(Habit(tactic), random)
    if tactic == FIDDLE:
        return Plan(Habit.WANDER, mistakes=1.0)
    start, now = ledger[base], ledger[-1]
    mistakes = random.choice((0.0, 0.0, 0.1))
    if tactic == PERSIST:
        return paying_plan._replace(mistakes=max(mistakes, paying_plan.mistakes))
    if tactic == REPEAT:
        if now["interval"] and (random.random() < 0.7 or not start["laps"]):
            first, last = now["paid_at"] - now["interval"], now["paid_at"]
        else:
            first, last = start["lap_start"], start["step"]
        lap = actions[first:last] or actions[-random.randint(1, 12) :]
        done = int(now["step"] - last) % len(lap) if last > first else 0
        return Plan(Habit.CYCLE, mistakes, script=_trimmed(lap[done:] + lap[:done], random))
    if tactic == RETRACE:
        places = ledger["place"]
        onward = places[1:][(places[:-1] == now["place"]) & (places[1:] != now["place"])]
        if not len(onward):
            return improvise(Habit.LEAVE, random)
        return Plan(Habit.LEAVE, mistakes, way_back(int(now["place"]), int(onward[-1])))
    if now["place"] == start["place"]:
        return Plan(Habit.GO_TO, mistakes, int(start["point"]))
    places = ledger["place"][base:]
    came_from = places[np.argmax(places == now["place"]) - 1]
    return Plan(Habit.LEAVE, mistakes, way_back(int(now["place"]), int(came_from)))


def _trimmed(script: bytes, random: Random) -> bytes:
    """A shorter lap pays more often."""
    cut = random.randrange(len(script))
    return script[:cut] + script[cut + random.choice((0, 0, 1, 2)) :] or script
