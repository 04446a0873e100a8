"""Turns a winning episode into a route to train on, less the detours that the win did not need."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np
from msgspec.structs import replace

from data.errors import InputError
from data.rows import Ending, Rows
from replay.env.policies import guide
from replay.env.recording import play
from replay.env.surveying import surveying
from replay.zelda.actions import Objective
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.prizes import GOODS, goods_held, plain_words
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, Ram, place
from replay.zelda.tasks.checking import checked, walk_route
from replay.zelda.tasks.journeys import visits
from replay.zelda.tasks.scenario import MAX_LEGS, Leg, Scenario, scenario_from, way_between
from replay.zelda.world.atlas import Atlas
from replay.zelda.world.rooms import ITEM_TAKEN, room_flags_address

WALKS: Final = 6  # by the guide, of the route
_MISTAKES: Final = 0.02

Legs = tuple[Leg, ...]


class FoundRoute(NamedTuple):
    scenario: Scenario
    walked: int  # of WALKS, with health refilled


def route_taken(
    game: Game,
    scenario: Scenario,
    win: Rows,
    engine: str,
    workers: int,
    watch: Callable[[int], object] = lambda _: None,
) -> FoundRoute:
    """The map says only whether a detour can go, since it may have fetched a key. No room is added.

    It raises an InputError if no scenario file can hold the route. `watch` is told how many legs are left.
    """
    start = replace(scenario.start, level=0, room=None, random_leg=False)
    blank = replace(scenario, name="", description="", start=start, milestones=(), trust_route=False)
    with surveying(game) as atlas:
        trimmer = _Trimmer(blank, atlas, _visits(win, game))
        for _ in trimmer.trim():
            watch(len(trimmer.legs))
        found = replace(blank, route=trimmer.legs)
        found = replace(found, trust_route=True) if trimmer.lacks else checked(found, atlas)
    found = scenario_from(found.as_data(), game, "The route that it took")
    return FoundRoute(found, _walks(game, found, engine, workers))


class _Trimmer:
    def __init__(self, blank: Scenario, atlas: Atlas, legs: Legs) -> None:
        self._blank, self._atlas, self.legs = blank, atlas, legs
        self.lacks = len(walk_route(replace(blank, route=legs), atlas, MAX_LEGS).lacks)  # what luck gave the win

    def trim(self) -> Iterator[None]:
        """Idle trips go first, then items, then the trips that those left idle."""
        while True:
            before = self.legs
            self._try(self._without_loops())
            if len(self.legs) <= MAX_LEGS:
                yield from self._drop_trips()
            for index in range(len(self.legs) - 1):  # the earliest first, since it is the furthest from its use
                if self.legs[index].objectives:
                    yield
                    self._try((*self.legs[:index], replace(self.legs[index], objectives=()), *self.legs[index + 1 :]))
            if self.legs == before:
                return

    def _without_loops(self) -> Legs:
        """All at once, since each trial walks the whole route: trips that fetch nothing and come in as before."""
        journey = walk_route(replace(self._blank, route=self.legs), self._atlas, self.lacks)
        kept: dict[object, Leg] = {}
        settled: list[Leg] = []
        for leg, (arrival, *_) in zip(self.legs, visits(journey), strict=False):
            way_in = arrival.place, arrival.point
            while way_in in kept:
                kept.popitem()
            kept[way_in] = leg
            if leg.objectives:
                settled += kept.values()
                kept = {}
        return *settled, *kept.values()

    def _drop_trips(self) -> Iterator[None]:
        first = 0
        while first < len(self.legs):
            legs, here = self.legs, self.legs[first]
            errand = next((later for later in range(first + 1, len(legs)) if legs[later].objectives), len(legs) - 1)
            for last in range(errand, first, -1):
                merged = replace(legs[last], objectives=tuple(dict.fromkeys(here.objectives + legs[last].objectives)))
                if legs[last].place == here.place and self._try((*legs[:first], merged, *legs[last + 1 :])):
                    break
            first += 1
            yield

    def _try(self, legs: Legs) -> bool:
        goal, game = self._blank.goal, self._atlas.game
        if any(way_between(here, there, game) == Objective.NONE for here, there in pairwise(legs)):
            return False
        try:
            journey = walk_route(replace(self._blank, route=legs), self._atlas, self.lacks)
        except InputError:
            return False
        if goal.item and journey.held.get(goal.item, 0) <= journey.steps()[0].held.get(goal.item, 0):
            return False
        self.legs, self.lacks = legs, len(journey.lacks)
        return True


def _visits(win: Rows, game: Game) -> Legs:
    places = np.array([place(ram) for ram in win.ram])
    firsts = [0, *(np.flatnonzero(np.diff(places)) + 1).tolist()]
    legs = []
    for first, after in pairwise([*firsts, len(places)]):
        code = int(places[first])
        where = Leg(level=code >> LEVEL_SHIFT, room=code & (CAVE_BIT - 1), cave=bool(code & CAVE_BIT))
        legs.append(replace(where, objectives=_objectives(where, win.ram[first], win.ram[min(after, len(places) - 1)])))
    for index, (here, there) in enumerate(pairwise(legs)):
        if not (here.level or here.cave) and (way := way_between(here, there, game)) != Objective.STAIRS:
            along = at.X if way in (Objective.EXIT_N, Objective.EXIT_S) else at.Y
            legs[index] = replace(here, lane=int(win.ram[firsts[index + 1] - 1, along]))
    carried_out = len(legs) > 1 and way_between(legs[-2], legs[-1], game) == Objective.ITEM
    return tuple(legs[:-1] if carried_out else legs)


def _objectives(leg: Leg, before: Ram, after: Ram) -> tuple[str, ...]:
    if after[at.MODE] == Mode.ENDING:
        return ("zelda",)
    flags, gained = room_flags_address(leg.place), []
    if leg.cave and not leg.level:
        gained = [good for index, good in enumerate(GOODS) if goods_held(after, index) > goods_held(before, index)]
    if not after[flags] & ~before[flags] & ITEM_TAKEN:
        return tuple(f"buy {plain_words(good)}" for good in gained if good not in ("rupees", "letter"))[:1]
    return (f"take {plain_words(gained[0])}",) if gained[:1] in (["potion"], ["heart-container"]) else ("item",)


def _walks(game: Game, scenario: Scenario, engine: str, workers: int) -> int:
    """With health refilled, so that only the route can be at fault."""
    refilled = replace(
        scenario.every_step, hearts=scenario.every_step.hearts or scenario.start.hearts or 3, health=None
    )
    safe = replace(scenario, start=replace(scenario.start, power_on=False), every_step=refilled, max_damage=None)
    pieces = play(game, safe, guide(_MISTAKES), seed=0, episodes=WALKS, engine=engine, workers=workers)
    with closing(pieces):
        return sum(int(piece.ending[-1] == Ending.WIN.value) for piece in pieces)
