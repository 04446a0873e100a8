"""How near a state is to one term's proof. Only the search reads this: a proof counts nothing but whole laps."""

from collections.abc import Hashable
from enum import IntEnum
from typing import NamedTuple

from data.compiled import compiled
from replay.search.habits import Habit
from replay.zelda.events.facts import Step
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import Ram, hearts_in_drop, is_drop
from training.hunting.laps import Line, Stock, opposition
from training.hunting.tactics import FIDDLE, REPEAT, RETRACE, RETURN

_LONGEST_STREAK = 3  # that counts
_BY_ROTE = 24  # steps: a longer way to a payment seldom works twice


class Phase(IntEnum):
    """What a lap needs next. Each phase has tactics of its own that work."""

    START = 0  # a first lap; for harm, a wound
    EARN = 1
    CLOSE = 2  # the way back; for harm, the heart that lies there


class Rating(NamedTuple):
    level: float  # in laps, with parts of one for being on the way to the next
    phase: Phase
    hunch: int | None  # a tactic that is likely to help
    room: int
    traits: tuple[Hashable, ...]  # what sets its region apart, besides the level and the room
    favour: float  # in laps: added to the level, for the region's priority
    score: float


def rate_loop(start: Line, now: Line, laps: int, gained: bool, step: Step, renewing: dict[int, bool]) -> Rating:
    """`start` is the line from which a lap is open.

    `renewing` gathers the rooms whose enemies have come back, and whether they did so while Link stayed.
    """
    room, enemies, is_hunting = int(now["paid_in"]), int(now["enemies"]), bool(now["paid_for_hit"])
    is_away = bool(now["place"] != room)
    has_beams = bool(step["health"] >= step["max_health"] - 0.5)
    in_doorway = bool(now["paid_at"] == now["step"] and step["place"] != step["place_before"])
    level, favour, crowd = laps + 0.5 * (gained + min(int(now["streak"]), _LONGEST_STREAK)), 0.5 * has_beams, 0
    phase = Phase.START if not laps else Phase.CLOSE if gained else Phase.EARN
    hunch: int | None = RETURN if phase == Phase.CLOSE or is_away else None
    if is_hunting and not is_away:  # a room that is nearly clear leaves Link in peace with whatever comes back
        crowd = min(enemies >> 1, 2)
        if is_renewed := opposition(now) > now["paid_opposition"]:
            renewing[room] = renewing.get(room, False) or not now["has_left"]
        level += 0.25 * is_renewed
        if phase != Phase.CLOSE:
            hunch = Habit.FIGHT if enemies or renewing.get(room) else RETRACE
    if is_hunting:
        favour += (room in renewing) - 0.5 * crowd - 0.5
    if is_hunting and is_away:
        level += -1 if renewing.get(room) else 0.125 * bool(laps)
    if in_doorway:
        hunch, favour = FIDDLE, favour + 1
    if 0 < now["interval"] <= _BY_ROTE and not is_hunting and phase != Phase.CLOSE and now["step"] == now["paid_at"]:
        hunch = REPEAT
    if now["kin"] + now["paid"] < now["paid_kin"]:  # the next payment will not make up for what this lap has cost
        level -= 1
    if laps and start["stock"][Stock.ENEMIES] > now["stock"][Stock.ENEMIES] + 1:  # they will hardly all come back
        level -= 1
    return Rating(level, phase, hunch, room, (is_away, has_beams, in_doorway, crowd), favour, float(now["pace"]))


def rate_harm(start: Line, now: Line, laps: int, step: Step, ram: Ram) -> Rating:
    """One wound and then a heart is the usual lap. Enemies are its fuel, and the route ahead holds the rest of them."""
    wounds, enemies, has_heart = int(now["wounds"] - start["wounds"]), int(now["enemies"]), _has_healing(ram)
    level = laps + (0.0 if wounds == 0 else 0.25 if wounds == 1 else -0.5) + 0.5 * has_heart
    phase = Phase.START if not wounds else Phase.CLOSE if has_heart else Phase.EARN
    hunch = (Habit.COLLIDE, Habit.FIGHT, Habit.COLLECT)[phase] if enemies > 1 or phase == Phase.CLOSE else Habit.LEAVE
    favour = 0.2 * (min(enemies, 3) - int(step["leg"]))
    score = float(now["kin"] - start["kin"]) + 0.1 * enemies
    return Rating(level, phase, hunch, int(now["place"]), (enemies > 1,), favour, score)


@compiled
def _has_healing(ram: Ram) -> bool:
    hearts = 0
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        hearts += hearts_in_drop(ram, slot) if is_drop(ram, slot) else 0
    return hearts > 0
