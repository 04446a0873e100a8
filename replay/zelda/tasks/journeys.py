"""A way through the world so far, with an account of what Link holds at its end."""

from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

from replay.zelda.actions import Tool
from replay.zelda.ram.inventory import MOST_OF_ITEM
from replay.zelda.ram.prizes import COUNTED, PRIZES, Prize
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, place_name
from replay.zelda.tasks.passages import SERVED, Need, Passage
from replay.zelda.tasks.route import KEPT
from replay.zelda.tasks.scenario import Leg, Scenario
from replay.zelda.world.rooms import ROOMS

_TOOLS: Final = tuple(tool.name.lower() for tool in Tool)
_USUAL_BOMB_LIMIT: Final = 8
_BITS: Final = ("triforce", "compass", "map")  # a kit gives these as a bit for each level


class Lack(NamedTuple):
    item: str
    message: str


class Journey(NamedTuple):
    frames: float
    place: int
    point: int
    held: Mapping[str, int]
    done: frozenset[tuple[str | int, ...]] = frozenset()  # doors opened, items taken
    before: Journey | None = None
    passage: Passage = Passage(0)  # that led here from `before`
    lacks: tuple[Lack, ...] = ()  # what it has made believe that Link had

    def steps(self) -> list[Journey]:
        steps = [self]
        while steps[-1].before:
            steps.append(steps[-1].before)
        return steps[::-1]


class Ledger:
    """Keeps the account under a scenario's rules. With `endless`, keys, bombs and rupees are never spent."""

    def __init__(self, scenario: Scenario, has_menu: bool, endless: bool = False) -> None:
        start, refill = scenario.start, scenario.every_step
        kit = {
            item: count.bit_count() if item in _BITS else count for item, count in (start.items | refill.items).items()
        }
        self.kit = kit | {"heart-container": max(start.hearts or 3, refill.hearts or 0)}
        self._endless = {*refill.items, *(KEPT if endless else ())}
        self._has_menu, self._selected = has_menu, refill.selected or start.selected
        self._most = {**MOST_OF_ITEM, "bombs": max(kit.get("bombs", 0), _USUAL_BOMB_LIMIT), "heart-container": 16}

    def go(self, journey: Journey, passage: Passage, make_believe: bool = False) -> Journey | None:
        """None if Link lacks something, or if there is nothing left to take."""
        held, done, lacks = journey.held, journey.done, journey.lacks
        is_gift = passage.prize is not None and not passage.objective.startswith("buy")
        if is_gift and ("taken", journey.place) in done:
            return None
        bill = (Need("rupees", passage.price, ("bought", len(done))),) if passage.price else ()
        for need in passage.needs + bill:
            if need.once in done or (need.item == "keys" and held.get("magic_key")):
                continue
            if lack := self._lack(held, need):
                if not make_believe:
                    return None
                lacks = (*lacks, Lack(need.item, f"in {place_name(journey.place)} Link needs {lack}"))
            if need.once:
                done = done | {need.once}
                if need.item not in self._endless:
                    held = {**held, need.item: max(held.get(need.item, 0) - need.amount, 0)}
        if passage.prize:
            held, done = self._gain(held, passage.prize), done | {("taken", journey.place)} if is_gift else done
        place, point = (journey.place, journey.point) if passage.place is None else (passage.place, passage.point)
        if passage.prize and place >> LEVEL_SHIFT == 0 and place & CAVE_BIT:
            point = SERVED
        return Journey(journey.frames + passage.frames, place, point, held, done, journey, passage, lacks)

    def _lack(self, held: Mapping[str, int], need: Need) -> str | None:
        item, amount, count = need.item, need.amount, held.get(need.item, 0)
        if count < amount and item in COUNTED:
            noun = {"heart-container": "hearts", "triforce": "pieces of the Triforce"}.get(item, item)
            return f"{amount} {noun if amount > 1 else noun.removesuffix('s')}, and has {count or 'none'}"
        if count < amount:
            grades = [prize.name for prize in PRIZES if (prize.item, prize.amount) == (item, amount)]
            return f"the {grades[0] if amount > 1 else item.replace('_', ' ')}"
        # The game puts a lone tool on the B button by itself.
        out_of_hand = item != self._selected and any(held.get(tool) for tool in _TOOLS if tool != item)
        if item in _TOOLS and out_of_hand and not self._has_menu:
            return f"the {item} on the B button, and cannot open the menu. Set menu = true"
        return None

    def _gain(self, held: Mapping[str, int], prize: Prize) -> Mapping[str, int]:
        count = held.get(prize.item, 0)
        count = count + prize.amount if prize.item in COUNTED else max(count, prize.amount)
        return {**held, prize.item: min(count, self._most[prize.item])}


def visits(journey: Journey) -> Iterator[list[Journey]]:
    """For each room in turn: the arrival, what was done there, and the way out. The last has no way out."""
    visit: list[Journey] = []
    for step in journey.steps():
        visit.append(step)
        if step.passage.place is not None:
            yield visit
            visit = [step]
    yield visit


def legs_of(journey: Journey) -> tuple[Leg, ...]:
    legs = []
    for (arrival, *deeds), keep in zip(visits(journey), reserves(journey), strict=True):
        passages = [deed.passage for deed in deeds]
        legs.append(
            Leg(
                level=arrival.place >> LEVEL_SHIFT,
                room=arrival.place % ROOMS,
                cave=bool(arrival.place & CAVE_BIT),
                objectives=tuple(passage.objective for passage in passages if passage.objective),
                lane=passages[-1].lane if passages else None,
                at=next((passage.statue for passage in passages if passage.statue), None),
                keep=keep,
            )
        )
    return tuple(legs)


def reserves(journey: Journey) -> list[dict]:
    """For each leg, the least that Link may hold in it, if he is to have enough for the rest."""
    needed, found = dict.fromkeys(KEPT, 0), []
    for visit in reversed(list(visits(journey))):
        least = dict(needed)
        for step, before in zip(visit[:0:-1], visit[-2::-1], strict=True):
            for item in KEPT:
                gained = step.held.get(item, 0) - before.held.get(item, 0)
                if (prize := step.passage.prize) and prize.item == item and gained >= 0:
                    gained = prize.amount  # though some may not have fitted
                needed[item] = max(needed[item] - gained, 0)
                least[item] = min(least[item], needed[item])
        found.append({item: count for item, count in least.items() if count})
    return found[::-1]
