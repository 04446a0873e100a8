"""Plans the rooms between milestones, and the detours for the keys, bombs and rupees that they take."""

import math
from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count, islice
from typing import Final

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from data.errors import InputError
from replay.zelda.ram.prizes import COUNTED
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT
from replay.zelda.tasks.checking import set_out, warn_of_goal
from replay.zelda.tasks.journeys import Journey, Ledger, legs_of
from replay.zelda.tasks.passages import SERVED, Passage, passages
from replay.zelda.tasks.route import KEPT
from replay.zelda.tasks.scenario import MAX_LEGS, MOST_OBJECTIVES, Goal, Scenario
from replay.zelda.tasks.wording import Milestone, parse_milestone
from replay.zelda.world.atlas import Atlas
from replay.zelda.world.rooms import ROOMS

_SLACK: Final = 1500  # frames: a slower way to a milestone is kept if Link has more at its end
_MOST_KEPT: Final = 12
_KEYS, _BOMBS = 5, 8  # more than this count for no more
_SMALL_CHANGE: Final = 10  # rupees: above it, only tens are told apart
_LACK: Final = 1e6  # frames for each thing that is made believe

Node = tuple[int, int]  # a place and a point


def plan_route(scenario: Scenario, atlas: Atlas) -> Scenario:
    """The same scenario, with a route in place of its milestones."""
    ledger = Ledger(scenario, atlas.game.is_whole)
    journeys = [set_out(scenario, atlas, ledger)]
    for index, milestone in enumerate(map(parse_milestone, scenario.milestones)):
        try:
            journeys = _Stage(atlas, ledger, milestone, journeys).search()
        except InputError as error:
            raise InputError(f"Scenario {scenario.name}: milestones[{index}], '{milestone.text}': {error}") from None
    legs = legs_of(journeys[0])
    if len(legs) > MAX_LEGS or any(len(leg.objectives) > MOST_OBJECTIVES for leg in legs):
        raise InputError(f"Scenario {scenario.name}: its route would have over {MAX_LEGS} legs. Give fewer milestones.")
    start = replace(scenario.start, level=0, room=None)
    goal = Goal(legs=len(legs)) if scenario.goal == Goal() else scenario.goal
    warn_of_goal(scenario, journeys[0])
    return replace(scenario, goal=goal, route=legs, milestones=(), start=start, menu=atlas.game.is_whole)


def _node(journey: Journey) -> Node:
    return journey.place, 0 if journey.point == SERVED else journey.point


class _Stage:
    """A* to one milestone. It keeps every way to a point that is not both slower and poorer than another."""

    def __init__(self, atlas: Atlas, ledger: Ledger, milestone: Milestone, starts: list[Journey]) -> None:
        self._atlas, self._ledger, self._milestone, self._starts = atlas, ledger, milestone, starts
        self._levels = {0, starts[0].place >> LEVEL_SHIFT, *self._levels_with_it()}
        self._at_least = self._estimate()

    def search(self) -> list[Journey]:
        """The quickest first. It raises an InputError if there is none."""
        if not (dream := next(self._explore(make_believe=True), None)):
            cause = (
                "no shop there sells it"
                if self._milestone.is_spare
                else "the game has no such thing there, or none is left"
            )
            raise InputError(f"{cause}. `triforce map` shows what is where.")
        lacks = [lack for lack in dream.lacks if lack.item not in KEPT]
        if not lacks and (reached := list(islice(self._explore(make_believe=False), _MOST_KEPT))):
            return reached
        if not dream.lacks:
            raise InputError("no way there was found with the keys, bombs and rupees that Link has. Give him more.")
        lack = (lacks or dream.lacks)[0]
        raise InputError(f"{lack.message}. Get that at an earlier milestone, or give it in `start`.")

    def _explore(self, make_believe: bool) -> Iterator[Journey]:
        """While making believe that Link has what he lacks, only the first way to each point is kept."""
        turn, limit = count(), math.inf
        queue = sorted(
            (self._rank(each, self._has_it(each)), next(turn), each, self._has_it(each)) for each in self._starts
        )
        # By point, keys and bombs: the most rupees that any way has had there, with at least that many of each.
        richest: dict[object, NDArray[np.int16]] = defaultdict(lambda: np.full((_KEYS + 1, _BOMBS + 1), -1, np.int16))

        def stock(journey: Journey) -> tuple[int, int, int]:
            keys, bombs, rupees = (0 if make_believe else journey.held.get(item, 0) for item in KEPT)
            return min(keys, _KEYS), min(bombs, _BOMBS), rupees if rupees < _SMALL_CHANGE else rupees // 10 * 10

        while queue and queue[0][0] < limit:
            rank, _, journey, is_there = heappop(queue)
            where = is_there or (journey.place, journey.point, journey.held["heart-container"])
            (keys, bombs, rupees), table = stock(journey), richest[where]
            if table[keys, bombs] >= rupees:
                continue
            poorer = table[: keys + 1, : bombs + 1]
            np.maximum(poorer, rupees, out=poorer)
            if is_there:
                limit = min(limit, rank + _SLACK)
                yield journey
                continue
            for passage in self._options(journey):
                arrives = self._is_goal(journey.place, passage)
                taken = passage.as_spare() if arrives and self._milestone.is_spare else passage
                if further := self._ledger.go(journey, taken, make_believe):
                    heappush(queue, (self._rank(further, arrives), next(turn), further, arrives))

    def _rank(self, journey: Journey, is_there: bool) -> float:
        rank = journey.frames + (0 if is_there else self._at_least.get(_node(journey), math.inf))
        for lack in journey.lacks:
            rank += _SLACK if lack.item in KEPT else _LACK
        return rank

    def _has_it(self, journey: Journey) -> bool:
        prize = self._milestone.prize
        if prize is None or prize.item in COUNTED or self._milestone.is_spare:
            return False
        return journey.held.get(prize.item, 0) >= prize.amount

    def _is_goal(self, place: int, passage: Passage) -> bool:
        _, level, room, prize, is_zelda, is_spare = self._milestone
        if is_zelda:
            return passage.objective == "zelda"
        if prize is None:
            return passage.place == (level or 0) << LEVEL_SHIFT | (room or 0)
        found = passage.prize
        is_it = found is not None and found.item == prize.item and found.amount >= prize.amount
        is_it &= not is_spare or passage.price > 0
        return is_it and level in (None, place >> LEVEL_SHIFT) and room in (None, place % ROOMS)

    def _options(self, journey: Journey) -> Iterator[Passage]:
        here = passages(self._atlas, journey.place, journey.point)
        for passage in here:  # a boss's heart container is never left behind
            is_spoil = passage.prize and passage.prize.item == "heart-container" and journey.place >> LEVEL_SHIFT
            if is_spoil and self._ledger.go(journey, passage):
                yield passage
                return
        for passage in here:
            if passage.objective:
                is_supply = passage.prize is not None and passage.prize.item in KEPT
                yield from [passage] * (is_supply or self._is_goal(journey.place, passage))
            elif passage.place is not None and passage.place >> LEVEL_SHIFT in self._levels:
                yield passage

    def _levels_with_it(self) -> Iterator[int]:
        if self._milestone.level is not None:
            yield self._milestone.level
            return
        for level in self._atlas.entrances:
            for place in self._atlas.places(level):
                source = self._atlas.cellar(place) if place & CAVE_BIT else self._atlas.room(place)
                if source and source.item and self._is_goal(place, Passage(0, prize=source.item)):
                    yield level

    def _estimate(self) -> dict[Node, float]:
        """From each point, the time to the milestone if Link needed nothing."""
        nodes = list(dict.fromkeys(map(_node, self._starts)))
        sources: dict[Node, list[tuple[Node, float]]] = {node: [] for node in nodes}
        queue: list[tuple[float, Node]] = []
        for node in nodes:
            for passage in passages(self._atlas, *node):
                if self._is_goal(node[0], passage):
                    heappush(queue, (passage.frames, node))
                if passage.place is not None and passage.place >> LEVEL_SHIFT in self._levels:
                    if (ahead := (passage.place, passage.point)) not in sources:
                        sources[ahead] = []
                        nodes.append(ahead)
                    sources[ahead].append((node, passage.frames))
        times: dict[Node, float] = {}
        while queue:
            frames, node = heappop(queue)
            if node not in times:
                times[node] = frames
                for source, more in sources[node]:
                    heappush(queue, (frames + more, source))
        return times
