"""Counts laps: stretches of play that gain, and leave Link where he was with no less than he had."""

from enum import IntEnum
from typing import Any, Final, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from data.compiled import allocating, compiled
from replay.transitions.batch import Indices
from replay.zelda.events.facts import Step
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEMS, Ram, byte, is_dying, is_enemy
from replay.zelda.world.rooms import grid_point
from rewards.scoring.scores import Reals
from training.hunting.accounts import TINY

LAPS: Final = 10  # that a proof needs
LEAST_STEPS: Final = 100  # and in all, so that ten steps of luck are no proof
LONGEST_LAP: Final = 320
NEVER: Final = -1

_PACE_STEPS: Final = 40
_SPENDABLE: Final = tuple(ITEMS.index(item) for item in ("bombs", "keys", "rupees"))
_UNKNOWN_HIT_POINTS: Final = 16  # more than any enemy has, so that one's appearing is never a gain


class Stock(IntEnum):
    """What a lap must not use up. Enemies are summed over the rooms, each as it was last seen."""

    HEALTH = 0
    BOMBS = 1
    KEYS = 2
    RUPEES = 3
    ENEMIES = 4
    HIT_POINTS = 5


_STOCKS: Final = len(Stock)

# A line for each step of an episode, in one term's account.
LINE: Final = np.dtype(
    [
        ("term", "f8"),  # these three are summed so far
        ("kin", "f8"),
        ("net", "f8"),
        ("step", "i4"),
        ("progress", "i4"),
        ("lap_start", "i4"),  # the step after which the last lap that ends here began
        ("first_start", "i4"),  # and the first of its series
        ("laps", "i2"),
        ("chapter", "i2"),
        ("wounds", "i2"),
        ("place", "i2"),
        ("point", "i2"),
        ("objective", "i2"),
        ("enemies", "i2"),  # these two are the room's
        ("hit_points", "i2"),
        ("stock", "i2", _STOCKS),
        # The rest only steers the search.
        ("pace", "f8"),  # a step's net, averaged over the last few dozen
        ("payments", "i4"),  # in this chapter
        ("streak", "i4"),  # of payments that gained on the one before, with no fewer enemies left
        ("interval", "i4"),  # steps between the last two payments, if the second added to the streak
        ("paid", "f8"),  # the last payment, and how things stood then
        ("paid_kin", "f8"),
        ("paid_net", "f8"),
        ("paid_at", "i4"),
        ("paid_in", "i2"),
        ("paid_opposition", "i2"),
        ("paid_for_hit", "?"),
        ("has_left", "?"),  # that room, since then
    ],
    align=True,
)
Ledger = NDArray[Any]
Line = Any  # one such record
EMPTY_LEDGER: Final = np.zeros(0, LINE)


class Play(NamedTuple):
    """Steps, as one term's account needs them."""

    steps: NDArray[Any]  # FACTS
    ram: NDArray[np.uint8]  # after each
    term: Reals
    kin: Reals  # the sum of the terms that are meant to balance it, itself included
    net: Reals


@compiled
def lasting_items(step: Step) -> int:
    count = 0
    for item in range(len(step.inventory)):
        count += 0 if item in _SPENDABLE else step.inventory[item]
    return count


@compiled
def _count_enemies(ram: Ram) -> tuple[int, int]:
    enemies = hit_points = 0
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if is_enemy(ram, slot) and not is_dying(ram, slot):
            enemies += 1
            hit_points += _UNKNOWN_HIT_POINTS if ram[at.UNPLACED + slot] else byte(ram, at.HIT_POINTS + slot) >> 4
    return enemies, hit_points


@compiled
def _note(ledger: Ledger, now: int, step: Step, ram: Ram) -> None:
    """Fill in where Link is and what there is to use up. A new chapter starts whenever he gets on."""
    line = ledger[now]
    progress = (step.leg + step.found) << 12 | lasting_items(step)
    line.chapter += progress != line.progress
    line.step, line.progress, line.place, line.objective = step.step, progress, step.place, step.objective
    line.point = grid_point(step.x, step.y)
    line.enemies, line.hit_points = _count_enemies(ram)
    line.wounds += step.damage > 0
    line.stock[Stock.HEALTH.value] = round(8 * step.health)
    for index in range(len(_SPENDABLE)):
        line.stock[Stock.BOMBS.value + index] = step.inventory[_SPENDABLE[index]]
    for then in range(now - 1, max(now - LONGEST_LAP, 0) - 1, -1):
        if ledger[then].place == line.place:
            line.stock[Stock.ENEMIES.value] += line.enemies - ledger[then].enemies
            line.stock[Stock.HIT_POINTS.value] += line.hit_points - ledger[then].hit_points
            return
    line.chapter += 1


@register_jitable
def opposition(line: Line) -> int:
    return line["stock"][Stock.ENEMIES.value] + line["stock"][Stock.HIT_POINTS.value]


@compiled
def _note_payment(line: Line, step: Step, amount: float) -> None:
    enemies = opposition(line)
    is_again = line.payments > 0 or (step.hit and line.paid_for_hit)
    # Enemies that come back are rare enough to follow even while the way to them costs too much.
    has_paid_off = line.kin > line.paid_kin and (step.hit or line.net > line.paid_net)
    is_renewed = is_again and has_paid_off and enemies >= line.paid_opposition
    line.paid, line.interval = amount, (line.step - line.paid_at) * is_renewed
    line.payments, line.streak = line.payments + 1, line.streak + is_renewed
    line.paid_at, line.paid_in, line.paid_kin, line.paid_opposition = line.step, line.place, line.kin, enemies
    line.paid_net, line.paid_for_hit, line.has_left = line.net, step.hit, False


@compiled
def has_gained(then: Line, now: Line, harm: bool) -> bool:
    least = TINY * (1 + abs(now.term) + abs(now.kin))
    return now.term - then.term > least and now.kin - then.kin > least and (harm or now.net - then.net > least)


@compiled
def _has_kept(then: Line, now: Line, stocks: int) -> bool:
    kept = True
    for index in range(stocks):
        kept &= now.stock[index] >= then.stock[index]
    return kept


@compiled
def _is_lap(then: Line, now: Line, harm: bool) -> bool:
    if harm:  # it needs fresh enemies, so it may move on
        closed = now.wounds > then.wounds and _has_kept(then, now, 1)
    else:
        same_spot = now.point == then.point and now.place == then.place and now.objective == then.objective
        closed = same_spot and now.chapter == then.chapter and _has_kept(then, now, _STOCKS)
    return closed and has_gained(then, now, harm)


@allocating
def extend(past: Ledger, play: Play, rows: Indices, harm: bool) -> Ledger:
    """The end of a ledger, and then a line for each of these rows, with the longest series of laps that ends on it."""
    steps, ram, term, kin, net = play
    kept = min(len(past), LONGEST_LAP)
    ledger = np.zeros(kept + len(rows), LINE)
    for index in range(kept):
        ledger[index] = past[len(past) - kept + index]
    for now in range(kept, len(ledger)):
        row, line = rows[now - kept], ledger[now]
        if now:
            ledger[now] = ledger[now - 1]
        else:
            line.paid_at = NEVER
        _note(ledger, now, steps[row], ram[row])
        line.term += term[row]
        line.kin += kin[row]
        line.net += net[row]
        line.pace += (net[row] - line.pace) / _PACE_STEPS
        if now and line.chapter != ledger[now - 1].chapter:
            line.payments = 0
            line.streak *= line.paid_for_hit  # enemies that came back are no less promising for a new room
        line.has_left |= line.place != line.paid_in
        if steps[row].damage > 0:
            line.streak = 0
        if term[row] > 0:
            _note_payment(line, steps[row], term[row])
        line.laps, line.lap_start, line.first_start = 0, line.step, line.step
        for then in range(now - 1, max(now - LONGEST_LAP, 0) - 1, -1):
            start = ledger[then]
            if start.laps >= line.laps and _is_lap(start, line, harm):
                line.laps, line.lap_start, line.first_start = start.laps + 1, start.step, start.first_start
    return ledger


@compiled
def standing(line: Line) -> int:
    """How far the laps that end on a line are on the way to a proof, which is at LAPS."""
    return min(line.laps, (line.step - line.first_start) * LAPS // LEAST_STEPS, LAPS)


@compiled
def outlook(ledger: Ledger, harm: bool) -> tuple[int, int, bool]:
    """The line from which the best lap is still open, its standing, and whether that lap has gained so far."""
    now = ledger[-1]
    best, laps, rank = max(now.paid_at - 1 - ledger[0].step, 0), 0, 0  # with no laps, from before the last payment
    for then in range(len(ledger) - 1, max(len(ledger) - LONGEST_LAP, 0) - 1, -1):
        line = ledger[then]
        if line.laps > laps and (harm or (line.chapter == now.chapter and _has_kept(line, now, Stock.ENEMIES.value))):
            best, laps, rank = then, line.laps, standing(line)
    return best, rank, has_gained(ledger[best], now, harm)
