"""Turns a winning episode into a route to train on, less the detours that the win did not need."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import combinations, pairwise
from typing import Final, NamedTuple

import numpy as np
from msgspec.structs import replace

from data.errors import InputError
from data.rows import Ending, Rows
from replay.env.policies import guide
from replay.env.recording import play
from replay.zelda.actions import Objective
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import CAVE_BIT, LEVEL_SHIFT, place
from replay.zelda.tasks.scenario import Leg, Scenario, scenario_from, way_between
from replay.zelda.world.rooms import ITEM_TAKEN, room_flags_address

WALKS: Final = 6  # by the guide, of each route that is tried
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
    """A detour goes only if the guide can still win without it, since it may have fetched a key or opened a door.

    It raises an InputError if no scenario file can hold the route. `watch` is told how many legs are left.
    """
    start = replace(scenario.start, level=0, room=None, random_leg=False)

    def with_route(legs: Legs) -> Scenario:
        plain = replace(scenario, name="", description="", start=start, route=legs).as_data()
        return scenario_from(plain, game, "The route that it took")

    def walks(legs: Legs) -> int:
        try:
            return _walks(game, with_route(legs), engine, workers)
        except InputError:
            return 0

    legs, walked = _joined(_visits(win, game), game), None
    needed: set[Legs] = set()
    while True:
        watch(len(legs))
        for shorter, dropped in _shortenings(legs):
            if dropped in needed:
                continue
            if 2 * (wins := walks(shorter)) >= WALKS:
                legs, walked = shorter, wins
                break
            needed.add(dropped)
        else:
            return FoundRoute(with_route(legs), walks(legs) if walked is None else walked)


def _visits(win: Rows, game: Game) -> Legs:
    places = np.array([place(ram) for ram in win.ram])
    firsts = [0, *(np.flatnonzero(np.diff(places)) + 1).tolist()]
    legs = []
    for first, after in pairwise([*firsts, len(places)]):
        code, flags = int(places[first]), room_flags_address(places[first])
        took = win.ram[min(after, len(places) - 1), flags] & ~win.ram[first, flags] & ITEM_TAKEN
        where = Leg(level=code >> LEVEL_SHIFT, room=code & (CAVE_BIT - 1), cave=bool(code & CAVE_BIT))
        legs.append(replace(where, objectives=("item",) if took else ()))
    for index, (here, there) in enumerate(pairwise(legs)):
        if not (here.level or here.cave) and (way := way_between(here, there, game)) != Objective.STAIRS:
            along = at.X if way in (Objective.EXIT_N, Objective.EXIT_S) else at.Y
            legs[index] = replace(here, lane=int(win.ram[firsts[index + 1] - 1, along]))
    carried_out = len(legs) > 1 and legs[-2].level and not legs[-1].level and legs[-2].objectives  # by a Triforce
    return tuple(legs[:-1] if carried_out else legs)


def _joined(legs: Legs, game: Game) -> Legs:
    """Without the round trips that no route can hold, as through a cellar or in a wallmaster's hand."""
    for gap, (here, there) in enumerate(pairwise(legs)):
        if way_between(here, there, game) == Objective.NONE:
            trips = [(first, last) for first, last in _round_trips(legs) if first <= gap < last]
            return _joined(_without(legs, *trips[-1]), game) if trips else legs
    return legs


def _round_trips(legs: Legs) -> list[tuple[int, int]]:
    """Pairs of legs in one place, the furthest apart first."""
    pairs = [pair for pair in combinations(range(len(legs)), 2) if legs[pair[0]].place == legs[pair[1]].place]
    return sorted(pairs, key=lambda pair: pair[0] - pair[1])


def _without(legs: Legs, first: int, last: int) -> Legs:
    merged = replace(legs[last], objectives=legs[first].objectives or legs[last].objectives)
    return *legs[:first], merged, *legs[last + 1 :]


def _shortenings(legs: Legs) -> Iterator[tuple[Legs, Legs]]:
    """Each with what it leaves out. Trips that fetch least come first, since they are the likeliest to be idle."""
    trips = _round_trips(legs)
    trips.sort(key=lambda trip: sum(bool(leg.objectives) for leg in legs[trip[0] + 1 : trip[1]]))
    for first, last in trips:
        between = legs[first + 1 : last]
        yield _without(legs, first, last), tuple(leg for leg in between if leg.objectives) or between
    for index, leg in enumerate(legs[:-1]):
        if leg.objectives:
            yield (*legs[:index], replace(leg, objectives=()), *legs[index + 1 :]), (leg,)


def _walks(game: Game, scenario: Scenario, engine: str, workers: int) -> int:
    """With health refilled, so that only the route can be at fault."""
    refilled = replace(
        scenario.every_step, hearts=scenario.every_step.hearts or scenario.start.hearts or 3, health=None
    )
    safe = replace(scenario, every_step=refilled, max_damage=None)
    pieces = play(game, safe, guide(_MISTAKES), seed=0, episodes=WALKS, engine=engine, workers=workers)
    with closing(pieces):
        return sum(int(piece.ending[-1] == Ending.WIN.value) for piece in pieces)
