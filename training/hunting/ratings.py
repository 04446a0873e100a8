"""How near a state is to one term's proof. Only the search reads this: a proof counts nothing but whole laps."""

from collections.abc import Container, Hashable
from enum import IntEnum
from typing import NamedTuple

from data.compiled import compiled
from replay.zelda.events.facts import Step
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import Ram, hearts_in_drop, is_drop
from training.hunting.laps import Line, Stock

_LONGEST_STREAK = 3  # that counts


class Phase(IntEnum):
    """What a lap needs next. Each phase has tactics of its own that work."""

    START = 0  # a first lap; for harm, a wound
    EARN = 1
    CLOSE = 2  # the way back; for harm, the heart that lies there


class Rating(NamedTuple):
    level: float  # in laps, with parts of one for being on the way to the next
    phase: Phase
    region: tuple[Hashable, ...]  # what sets its region apart, besides the level
    favour: float  # in laps: added to the level, for the region's priority
    score: float


def rate_loop(start: Line, now: Line, laps: int, gained: bool, step: Step, renewing: Container[int]) -> Rating:
    """`start` is the line from which a lap is open, and `renewing` the rooms where enemies have come back."""
    missing = bool(laps and start["stock"][Stock.ENEMIES] > now["stock"][Stock.ENEMIES] + 1)
    level = laps + 0.5 * (gained + min(int(now["streak"]), _LONGEST_STREAK)) - missing
    room, is_away = int(now["paid_in"]), bool(now["place"] != now["paid_in"])
    # Beams need full health, and a room that is nearly clear leaves Link in peace with whatever comes back.
    has_beams, crowd = bool(step["health"] >= step["max_health"] - 0.5), 0 if is_away else min(int(now["enemies"]) >> 1, 2)
    favour = 0.5 * has_beams
    if now["paid_for_hit"]:
        favour += 2 * (room in renewing and not is_away) - 0.5 * crowd - 1
    just_paid = bool(now["paid_at"] == now["step"] and step["place"] != step["place_before"])
    phase = Phase.START if not laps else Phase.CLOSE if gained else Phase.EARN
    region = (room, is_away, has_beams, just_paid, crowd * bool(now["paid_for_hit"]))
    return Rating(level, phase, region, favour + just_paid, float(now["pace"]))


def rate_harm(start: Line, now: Line, laps: int, step: Step, ram: Ram) -> Rating:
    """One wound and then a heart is the usual lap. Enemies are its fuel, and the route ahead holds the rest of them."""
    wounds, enemies, has_heart = int(now["wounds"] - start["wounds"]), int(now["enemies"]), _has_healing(ram)
    level = laps + (0.0 if wounds == 0 else 0.25 if wounds == 1 else -0.5) + 0.5 * has_heart
    phase = Phase.START if not wounds else Phase.CLOSE if has_heart else Phase.EARN
    favour = 0.25 * min(enemies, 3) - 0.05 * int(step["leg"])
    score = float(now["kin"] - start["kin"]) + 0.1 * enemies
    return Rating(level, phase, (int(now["place"]), min(enemies, 3)), favour, score)


@compiled
def _has_healing(ram: Ram) -> bool:
    hearts = 0
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        hearts += hearts_in_drop(ram, slot) if is_drop(ram, slot) else 0
    return hearts > 0
