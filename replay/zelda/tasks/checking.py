"""Walks a written route on the map, and refuses one that Link could not."""

import logging
from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from data.errors import InputError
from replay.zelda.actions import Direction, Objective, Tool
from replay.zelda.ram import addresses as at
from replay.zelda.ram.prizes import plain_words
from replay.zelda.ram.state import LEVEL_SHIFT, place_name
from replay.zelda.tasks.journeys import Journey, Ledger, legs_of, visits
from replay.zelda.tasks.passages import Need, Passage, passages
from replay.zelda.tasks.scenario import SIDES, Goal, Leg, Scenario, way_between
from replay.zelda.tasks.wording import parse_task
from replay.zelda.world.atlas import Atlas
from replay.zelda.world.rooms import EDGE_POSITIONS, ROOMS, SHUTTER, WALL, doorstep, grid_point

_START: Final = (120, 141)
_LUCK: Final = "If it counts on a drop or a quirk, set trust_route = true."


def set_out(scenario: Scenario, atlas: Atlas, ledger: Ledger) -> Journey:
    first, start = scenario.first_leg(atlas.game), scenario.start
    if atlas.room(first.place) is None:
        raise InputError(f"Scenario {scenario.name}: the game has no {first}. `triforce map` shows its rooms.")
    side = SIDES[start.enter_from] if start.enter_from else Direction.S if first.level else None
    x, y = _START if side is None else EDGE_POSITIONS[side]
    if side is not None and start.lane is not None:
        x, y = (start.lane, y) if side <= Direction.S else (x, start.lane)
    return Journey(0, first.place, doorstep(int(side or 0)) if first.level else grid_point(x, y), ledger.kit)


def walk_route(scenario: Scenario, atlas: Atlas, most_lacks: int = 0) -> Journey:
    """Where episodes start anywhere on the route, or end before it does, what Link spends is not counted."""
    route, source = scenario.route, f"Scenario {scenario.name}: route"
    ledger = Ledger(
        scenario, scenario.menu, endless=scenario.start.random_leg or (scenario.goal.legs or len(route)) < len(route)
    )
    journeys = [set_out(scenario, atlas, ledger)]
    for index, leg in enumerate(route):
        after = route[index + 1] if index + 1 < len(route) else None
        if index >= 2 and leg.place == route[index - 2].place == atlas.entrances[1] and not route[index - 1].level:
            quirk = ("door", leg.place - 16, leg.place)  # the first dungeon's north door opens when Link comes back in
            journeys = [each._replace(done=each.done | {quirk}) if atlas.game.is_whole else each for each in journeys]
        carried_out = after is not None and way_between(leg, after, atlas.game) == Objective.ITEM
        ways_out = [way for journey in journeys for way in _ways(atlas, journey, leg, after)] if after else []
        for objective in leg.objectives:
            if any(_is_implied(atlas, leg, objective, way) for way in ways_out):
                continue
            if fault := _wastes_the_flame(atlas, leg, objective, ways_out, journeys[0]):
                raise InputError(f"{source}[{index}]: {fault}")
            here = passages(atlas, leg.place, journeys[0].point)
            journeys = [further for journey in journeys for further in _do(atlas, ledger, journey, objective)]
            if not journeys:
                on_offer = ", ".join(f"'{each.objective}'" for each in here if each.objective)
                cure = f"It has {on_offer}." if on_offer else "It has nothing more, and a cave gives one thing a visit."
                raise InputError(f"{source}[{index}]: {leg} has no '{objective}' that Link can get to. {cure}")
        if after and not carried_out:
            ways = [(journey, way) for journey in journeys for way in _ways(atlas, journey, leg, after)]
            if not ways:
                raise InputError(f"{source}[{index + 1}]: {_why_not(atlas, leg, after)}")
            journeys = [further for journey, way in ways if (further := ledger.go(journey, way, make_believe=True))]
        journeys.sort(key=lambda journey: (-len(journey.lacks), -journey.frames))
        journeys = list({journey.point: journey for journey in journeys}.values())
        if all(len(journey.lacks) > most_lacks for journey in journeys):
            raise InputError(
                f"{source}[{index}]: {journeys[0].lacks[0].message}. Get it earlier, or give it in `start`. {_LUCK}"
            )
    return min(journeys, key=lambda journey: (len(journey.lacks), journey.frames))


def checked(scenario: Scenario, atlas: Atlas) -> Scenario:
    """With a lane wherever another gap is a dead end and, for a scenario with the menu, what each leg must keep."""
    journey = walk_route(scenario, atlas)
    warn_of_goal(scenario, journey)
    legs = list(scenario.route)
    for index, (leg, walked, visit) in enumerate(zip(legs, legs_of(journey), visits(journey), strict=False)):
        is_forked = index + 2 < len(legs) and _is_forked(atlas, visit[0], *legs[index : index + 3])
        lane = walked.lane if leg.lane is None and is_forked else leg.lane
        objectives = tuple(each for each in leg.objectives if not _is_implied(atlas, leg, each, visit[-1].passage))
        legs[index] = replace(
            leg,
            objectives=objectives,
            lane=lane,
            at=leg.at or walked.at,
            keep=walked.keep if scenario.menu else leg.keep,
        )
    return replace(scenario, route=tuple(legs))


def warn_of_goal(scenario: Scenario, journey: Journey) -> None:
    """If the way never reaches the goal, or reaches it with milestones still to come."""
    goal, steps = scenario.goal, journey.steps()
    met = [
        index
        for index, step in enumerate(steps)
        if (goal.item is None or step.held.get(goal.item, 0) > steps[0].held.get(goal.item, 0))
        and goal.level in (None, step.place >> LEVEL_SHIFT)
        and goal.room in (None, step.place % (1 << LEVEL_SHIFT))
        and (step.passage.objective == "zelda" or not goal.zelda)
    ]
    log = logging.getLogger("triforce")
    if not met:
        log.info(
            f"Scenario {scenario.name}: nothing on its route meets its goal, so it will seldom be won. Check both."
        )
    elif scenario.milestones and goal != Goal() and met[0] < len(steps) - 1:
        log.info(
            f"Scenario {scenario.name}: its goal is met in {place_name(steps[met[0]].place)}, before its last "
            "milestone. Leave the goal out, and a win takes them all."
        )


def _secret_square(atlas: Atlas, leg: Leg) -> tuple[int, ...]:
    room = atlas.room(leg.place)
    return tuple(room.memory[[at.X + at.SECRET_SLOT, at.Y + at.SECRET_SLOT]].tolist()) if room else ()


def _is_implied(atlas: Atlas, leg: Leg, objective: str, way_out: Passage) -> bool:
    """Whether it is the use of a tool that the way out asks for anyway, at the right place."""
    task = parse_task(objective)
    if task.objective != Objective.USE or all(need.item != Tool(task.tool).name.lower() for need in way_out.needs):
        return False
    return leg.at is None or all(
        abs(ours - its) < 16 for ours, its in zip(leg.at, _secret_square(atlas, leg), strict=True)
    )


def _wastes_the_flame(atlas: Atlas, leg: Leg, objective: str, ways_out: list[Passage], journey: Journey) -> str | None:
    burns = any(need.item == "candle" for way in ways_out for need in way.needs)
    if burns and parse_task(objective).tool == Tool.CANDLE and journey.held.get("candle") == 1:
        bush = list(_secret_square(atlas, leg))
        return f"the blue candle lights once a screen, and the bush is at {bush}. Leave out `at`."
    return None


def _is_forked(atlas: Atlas, arrival: Journey, leg: Leg, after: Leg, then: Leg) -> bool:
    """Whether it matters which way Link takes: a cellar's two ladders, or gaps into parts that do not join."""
    if leg.cave:
        return bool(leg.level)
    ways = _ways(atlas, arrival, leg, after)
    onward = {
        frozenset(
            (each.place, each.point) for each in passages(atlas, after.place, way.point) if each.place == then.place
        )
        for way in ways
    }
    return len(onward) > 1


def _do(atlas: Atlas, ledger: Ledger, journey: Journey, objective: str) -> Iterator[Journey]:
    task, here = parse_task(objective), passages(atlas, journey.place, journey.point)
    prizes = [(each, each.prize) for each in here if each.prize]
    if task.objective == Objective.USE:
        once = ("used", len(journey.done)) if task.tool in (Tool.BOMBS, Tool.POTION) else None
        options = [Passage(0, (Need(Tool(task.tool).name.lower(), 1, once),))]
    elif ware := task.ware:
        options = [each for each, prize in prizes if prize.item == ware.item and prize.amount >= ware.amount]
        options = [each.as_spare() for each in options if each.price] if task.is_spare else options
    elif task.objective == Objective.ITEM:  # of a cave's three, the middle one
        is_taken = ("taken", journey.place) in journey.done
        options = [Passage(0)] if is_taken else [each for each, _ in prizes[len(prizes) // 2 :] if len(prizes) != 2]
    elif plain_words(objective) == "enemies":
        options = [*(each for each in here if each.objective in ("enemies", "boss")), Passage(0)]
    else:
        options = [each for each in here if each.objective == plain_words(objective)]
    for option in options[:1]:
        yield ledger.go(journey, option, make_believe=True) or journey


def _ways(atlas: Atlas, journey: Journey, leg: Leg, after: Leg) -> list[Passage]:
    ways = [way for way in passages(atlas, leg.place, journey.point) if way.place == after.place and not way.objective]
    lane = leg.lane
    if lane is None or not ways or ways[0].lane is None:
        return ways
    return [min(ways, key=lambda way: abs((way.lane or 0) - lane))]


def _why_not(atlas: Atlas, leg: Leg, after: Leg) -> str:
    room, way = atlas.room(leg.place), way_between(leg, after, atlas.game)
    if after.level and after.place not in atlas.places(after.level):
        below = (
            f" The stairs of {leg} lead to 0x{room.below % ROOMS:02X}." if after.cave and room and room.below else ""
        )
        return f"the game has no {after}.{below} `triforce map {after.level}` shows the rooms."
    if room and not leg.cave and leg.level == after.level != 0 and way != Objective.STAIRS:
        door = room.doors[way - Objective.EXIT_N]
        if door == WALL:
            return f"a wall parts {after} from {leg}. Go by rooms that have doors."
        if door == SHUTTER and not room.trigger:
            return f"the shutter from {leg} to {after} opens only from the other side. Go another way."
    return f"nothing leads to {after} from where Link comes into {leg}. `triforce map` shows the ways."
