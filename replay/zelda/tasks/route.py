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
from replay.zelda.ram.state import CAVE_BIT, HEART, ITEMS, LEVEL_SHIFT, Ram, containers, in_cave
from replay.zelda.tasks.scenario import Scenario, kit_health, kit_writes, way_between
from replay.zelda.world.rooms import ANY_LANE, ITEM_TAKEN, SHUTTER, room_flags_address
from replay.zelda.world.wavefront import count_quarry, item_shows

UNSET: Final = -1
_MOST_TASKS: Final = 2
_TASKS = {"enemies": Objective.ENEMIES, "item": Objective.ITEM}

LEG: Final = np.dtype([("place", "i2"), ("room_index", "i2"), ("lane", "i2"), ("tasks", "u1", _MOST_TASKS + 1)])
WAY: Final = np.dtype([("exit", "i2"), ("place", "i2"), ("lane", "i2")])
_LIMITS = ("goal_item", "goal_level", "goal_room", "goal_legs", "max_steps", "stuck_steps", "max_damage")
RULES: Final = np.dtype([(name, "i4") for name in (*_LIMITS, "refill_health", "refill_containers")])


class Route(NamedTuple):
    legs: NDArray[np.void]  # LEG
    rooms: NDArray[np.int16]  # each place on the route, once
    ways: NDArray[np.void]  # WAY: [from, to] holds the first exit on the shortest way between two of `rooms`
    rules: NDArray[np.void]  # RULES, one; UNSET where the scenario is silent
    refill: NDArray[np.void]  # WRITE


def tabulate(scenario: Scenario, game: Game, guidance: Guidance) -> Route:
    route, goal, refill = () if guidance == "none" else scenario.route, scenario.goal, scenario.every_step
    rooms = list(dict.fromkeys(leg.place for leg in route))
    legs = np.zeros(len(route), LEG)
    for index, leg in enumerate(route):
        tasks = [_TASKS[name] for name in leg.objectives] + [Objective.NONE] * (_MOST_TASKS + 1 - len(leg.objectives))
        legs[index] = (leg.place, rooms.index(leg.place), ANY_LANE if leg.lane is None else leg.lane, tasks)

    arrivals: dict[int, dict[int, tuple[int, int, int]]] = {room: {} for room in rooms}
    for (here, there), lane in zip(pairwise(route), legs["lane"], strict=False):
        arrivals[there.place][here.place] = (way_between(here, there, game), there.place, lane)
        arrivals[here.place].setdefault(there.place, (way_between(there, here, game), here.place, lane))
    ways = np.zeros((len(rooms), len(rooms)), WAY)
    for target, room in enumerate(rooms):
        reached = [room]
        for nearer in reached:
            for further in arrivals[nearer].keys() - set(reached):
                ways[rooms.index(further), target] = arrivals[nearer][further]
                reached.append(further)

    rules = (
        None if goal.item is None else ITEMS.index(goal.item),
        *(goal.level, goal.room, goal.legs, scenario.max_steps, scenario.stuck_steps),
        None if scenario.max_damage is None else round(scenario.max_damage * HEART),
        kit_health(refill),
        refill.hearts,
    )
    return Route(
        legs,
        np.array(rooms, np.int16),
        ways,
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
def task_done(ram: Ram, here: int, leg_place: int, task: int) -> bool:
    if task == Objective.ITEM:
        return (ram[room_flags_address(leg_place)] & ITEM_TAKEN) != 0
    return task == Objective.ENEMIES and here == leg_place and count_quarry(ram) == 0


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
def feasible(ram: Ram, doors: NDArray[np.uint8], objective: int) -> int:
    """The objective, or the enemies if it waits on their deaths."""
    hidden = objective == Objective.ITEM and not in_cave(ram) and not item_shows(ram)
    shut = Objective.EXIT_N <= objective <= Objective.EXIT_W and doors[objective - Objective.EXIT_N] == SHUTTER
    return Objective.ENEMIES.value if (hidden or shut) and count_quarry(ram) else objective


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
