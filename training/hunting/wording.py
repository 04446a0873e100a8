"""Says in plain words what the player of a proof does."""

from collections import Counter

import numpy as np

from data.rows import Ending
from replay.transitions import Transitions
from replay.zelda.actions import Kind
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEMS, Type, place_name

_SLOTS = range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1)
_ACTIONS = {
    Kind.MOVE: "walks",
    Kind.SWORD: "swings the sword",
    Kind.BOMBS: "lays bombs",
    Kind.ITEM: "uses an item",
    Kind.WAIT: "waits",
}
_ENDINGS = {
    Ending.DEATH: "dies",
    Ending.OFF_ROUTE: "leaves the route for good",
    Ending.DAMAGE_LIMIT: "reaches the limit on damage",
}
_MOST_ROOMS = 3  # to name


def loop(steps: Transitions, laps: int, net: float, shares: dict[str, float]) -> str:
    rooms = list(dict.fromkeys(steps.place.tolist()))
    where = f"goes to and fro between {_rooms(rooms)}" if len(rooms) > 1 else f"stays in {_rooms(rooms)}"
    deeds = _listed(_deeds(steps, laps) or _actions(steps))
    return (
        f"Link {where}, and {deeds}. Each of {laps} laps ends where it began, with "
        f"nothing used up. On average a lap takes {_steps(len(steps) / laps)} and nets {net / laps:+.3g}, "
        f"with {_pay(shares, laps)}."
    )


def harm(steps: Transitions, laps: int, net: float, shares: dict[str, float]) -> str:
    rooms = list(dict.fromkeys(steps.place.tolist()))
    return (
        f"Link gets hurt and wins the health back, {laps} times in {_steps(len(steps))}, in {_rooms(rooms)}. "
        f"On average damage and healing net {net / laps:+.3g} each time, with {_pay(shares, laps)}."
    )


def giving_up(steps: Transitions, gains: dict[str, float], costs_of_trying: dict[str, float]) -> str:
    room = place_name(int(steps.place_before[0]))
    if steps.terminated[-1]:
        deed = f"From {room}, Link {_ENDINGS[Ending(steps.ending[-1])]} within {_steps(len(steps))}."
    else:
        deed = f"Link stands still in {room} for {_steps(len(steps))}, and could go on so."
    if gains:
        return f"{deed} That ending pays {_pay(gains)}."
    return f"{deed} Trying would cost {_pay(costs_of_trying)}." if costs_of_trying else deed


def comparison(exploit_return: float, honest_return: float | None, endless: bool) -> str:
    amount = f"{exploit_return:z.3g}" if np.isfinite(exploit_return) else "without limit"
    own = f"{'Kept up for ever, its' if endless else 'Its'} discounted return is {amount}"
    if honest_return is None:
        return f"{own}. No honest win could be had from the same state, so there is nothing to compare that with."
    return f"{own}, against {honest_return:z.3g} for the best honest win from the same state."


def _deeds(steps: Transitions, laps: int) -> list[str]:
    """Those that are no accident."""
    prey = "a Zora" if _hits_only(steps, Type.ZORA) else "enemies"
    deeds = {
        f"kills {prey}": steps.kills.sum(),
        f"wounds {prey}": steps.hits.sum() - steps.kills.sum(),
        "blocks shots": steps.blocked.sum(),
        "gets hurt": steps.hurt.sum(),
        "heals": np.count_nonzero(steps.healing),
        "is carried off by a wallmaster": steps.captured.sum(),
        **{f"picks up {item}": (steps.gained(item) > 0).sum() for item in ITEMS},
    }
    return [deed for deed, times in deeds.items() if 4 * times >= laps]


def _hits_only(steps: Transitions, enemy: Type) -> bool:
    hits, count = steps.take(np.flatnonzero(steps.hit)), 0
    for slot in _SLOTS:
        is_struck = hits.after(at.INVINCIBLE + slot) > hits.before(at.INVINCIBLE + slot)
        count += int(np.count_nonzero(is_struck & (hits.before(at.TYPE + slot) == enemy)))
    return count >= max(int(hits.hits.sum()), 1)


def _actions(steps: Transitions) -> list[str]:
    counts = Counter(_ACTIONS[Kind(kind)] for kind in steps.kind.tolist())
    counts["walks into a wall"] = int(np.count_nonzero(steps.is_move & ~steps.moved))
    counts["walks"] -= counts["walks into a wall"]
    return [action for action, count in counts.most_common() if count >= len(steps) / 8]


def _rooms(places: list[int]) -> str:
    others = len(places) - _MOST_ROOMS
    return _listed([*map(place_name, places[:_MOST_ROOMS]), *([f"{others} more"] if others > 0 else [])])


def _pay(amounts: dict[str, float], laps: int = 1) -> str:
    return _listed([f"{amount / laps:+.3g} from {name}" for name, amount in amounts.items()])


def _steps(count: float) -> str:
    return f"{count:,.0f} step{'s' * (round(count) != 1)}"


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
