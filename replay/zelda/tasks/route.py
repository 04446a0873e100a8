"""A scenario as tables for compiled code, and the rule that gives Link's next objective from them."""

from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, variable
from data.rows import WRITE, Guidance
from replay.zelda.actions import Objective
from replay.zelda.games import Game
from replay.zelda.ram import addresses as at
from replay.zelda.ram.prizes import GOODS
from replay.zelda.ram.state import CAVE_BIT, HEART, ITEMS, LEVEL_SHIFT, Ram, containers
from replay.zelda.tasks.scenario import MOST_OBJECTIVES, Scenario, kit_health, kit_writes, way_between
from replay.zelda.tasks.wording import parse_task
from replay.zelda.world.obstacles import square_point
from replay.zelda.world.rooms import ANY_LANE

UNSET: Final = -1
KEPT: Final = ("keys", "bombs", "rupees")
_MARGINS: Final = {"bombs": 4, "rupees": 40}  # for those that will miss, while any later leg needs some

TASK: Final = np.dtype([("objective", "u1"), ("tool", "i1"), ("good", "i1"), ("grade", "u1"), ("is_spare", "?")])
LEG: Final = np.dtype(
    [(name, "i2") for name in ("place", "room_index", "exit", "lane", "target")]
    + [(f"keep_{item}", "i2") for item in KEPT]
    + [(f"margin_{item}", "i2") for item in _MARGINS]
)
WAY: Final = np.dtype([("exit", "i2"), ("place", "i2"), ("lane", "i2")])
_LIMITS = ("goal_item", "goal_level", "goal_room", "goal_legs", "goal_zelda", "max_steps", "stuck_steps", "menu")
RULES: Final = np.dtype([(name, "i4") for name in (*_LIMITS, "max_damage", "refill_health", "refill_containers")])


class Route(NamedTuple):
    legs: NDArray[np.void]  # LEG
    tasks: NDArray[np.void]  # TASK, by leg. Each leg's end with one whose objective is NONE
    rooms: NDArray[np.int16]  # each place on the route, once
    ways: NDArray[np.void]  # WAY: [from, to] holds the first exit on the shortest way between two of `rooms`
    rules: NDArray[np.void]  # RULES, one; UNSET where the scenario is silent
    refill: NDArray[np.void]  # WRITE


def tabulate(scenario: Scenario, game: Game, guidance: Guidance) -> Route:
    route, goal, refill = () if guidance == "none" else scenario.route, scenario.goal, scenario.every_step
    rooms = {place: index for index, place in enumerate(dict.fromkeys(leg.place for leg in route))}
    exits = [*(way_between(here, there, game) for here, there in pairwise(route)), Objective.NONE]
    legs, tasks = np.zeros(len(route), LEG), np.zeros((len(route), MOST_OBJECTIVES + 1), TASK)
    for index, (leg, way_out) in enumerate(zip(route, exits, strict=False)):
        lane, keep = ANY_LANE if leg.lane is None else leg.lane, (leg.keep.get(item, 0) for item in KEPT)
        legs[index] = (leg.place, rooms[leg.place], way_out, lane, square_point(leg.at), *keep, *(0 for _ in _MARGINS))
        # A Triforce that carries Link out is the leg's exit.
        named = [task for task in map(parse_task, leg.objectives) if task.objective != way_out]
        for turn, (objective, tool, ware, is_spare) in enumerate(named):
            good, grade = (GOODS.index(ware.item), ware.amount) if ware else (UNSET, 0)
            tasks[index, turn] = (objective, tool, good, grade, is_spare)
    for item, margin in _MARGINS.items():
        last_needed = np.flatnonzero(legs[f"keep_{item}"]).max(initial=-2) + 1
        legs[f"margin_{item}"][: last_needed + 1] = margin

    arrivals: dict[int, dict[int, tuple[int, int, int]]] = {room: {} for room in rooms}
    for (here, there), way_out, lane in zip(pairwise(route), exits, legs["lane"].tolist(), strict=False):
        arrivals[there.place][here.place] = (way_out, there.place, lane)
        if way_in := way_between(there, here, game):
            arrivals[here.place].setdefault(there.place, (way_in, here.place, lane))
    ways = [[(0, 0, 0)] * len(rooms) for _ in rooms]
    for room, target in rooms.items():
        reached, seen = [room], {room}
        for nearer in reached:
            for further in arrivals[nearer].keys() - seen:
                ways[rooms[further]][target] = arrivals[nearer][further]
                reached.append(further)
                seen.add(further)

    rules = (
        None if goal.item is None else ITEMS.index(goal.item),
        *(goal.level, goal.room, goal.legs, goal.zelda, scenario.max_steps, scenario.stuck_steps, scenario.menu),
        None if scenario.max_damage is None else round(scenario.max_damage * HEART),
        kit_health(refill),
        refill.hearts,
    )
    return Route(
        legs,
        tasks,
        np.array(list(rooms), np.int16),
        np.array(ways, WAY).reshape(len(rooms), len(rooms)),
        np.array([tuple(UNSET if rule is None else rule for rule in rules)], RULES),
        np.array(list(kit_writes(refill).items()), WRITE),
    )


@compiled
def room_index(route: Route, place: int) -> int:
    for index in range(len(route.rooms)):
        if route.rooms[index] == place:
            return index
    return UNSET


@compiled
def way_back(here: int, home: int) -> int:
    """The exit that undoes a stray from `home`."""
    if here & CAVE_BIT:
        return Objective.EXIT_N.value if here >> LEVEL_SHIFT else Objective.EXIT_S.value
    if here >> LEVEL_SHIFT != home >> LEVEL_SHIFT or home & CAVE_BIT:
        return Objective.EXIT_S.value if here >> LEVEL_SHIFT > home >> LEVEL_SHIFT else Objective.STAIRS.value
    if abs(home - here) == 1:
        return Objective.EXIT_E.value if home > here else Objective.EXIT_W.value
    return Objective.EXIT_S.value if home > here else Objective.EXIT_N.value


@compiled
def refill(memory: Ram, route: Route, writes: NDArray[np.uint8], size: int) -> int:
    """Apply the scenario's `every_step`. What changed goes into `writes` after `size` bytes; returns the new size."""
    rules = route.rules[0]
    for index in range(len(route.refill)):
        address, value = route.refill[index]["address"], route.refill[index]["value"]
        size = _write(memory, variable(address), variable(value), writes, variable(size))
    if rules["refill_health"] != UNSET:
        extra_containers = containers(memory) - 1
        if rules["refill_containers"] != UNSET:
            extra_containers = max(extra_containers, rules["refill_containers"] - 1)
        size = _write(memory, variable(at.HEARTS), extra_containers << 4 | rules["refill_health"] >> 8, writes, size)
        size = _write(memory, variable(at.PARTIAL_HEART), rules["refill_health"] & 255, writes, size)
    return size


@compiled
def _write(memory: Ram, address: int, value: int, writes: NDArray[np.uint8], size: int) -> int:
    if memory[address] == value:
        return size
    memory[address] = value
    writes[size], writes[size + 1], writes[size + 2] = address & 255, address >> 8, value
    return size + 3
