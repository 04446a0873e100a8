"""Everything that a step's two snapshots tell by themselves."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, inlined, variable
from replay.zelda.events.combat import observe_enemies, observe_hits
from replay.zelda.events.facts import Step
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import is_within, tile
from replay.zelda.ram.modes import Mode
from replay.zelda.ram.state import (
    CAVE_BIT,
    HEART,
    ITEMS,
    LEVEL_SHIFT,
    Ram,
    Type,
    byte,
    containers,
    health,
    hearts_in_drop,
    is_drop,
    item_value,
    place,
)
from replay.zelda.world.rooms import BOTTOM, LEFT, RIGHT, TOP, has_come_round, link_point

_ITEM_COUNT: Final = len(ITEMS)
_CONTAINER: Final = ITEMS.index("heart-container")
_TRIFORCE: Final = ITEMS.index("triforce")

_EXPIRING: Final = 12  # a drop with less life than this may have timed out within the step
_PICKUP_REACH: Final = 24


@compiled
def _on_edge(ram: Ram) -> bool:
    x, y = tile(ram, variable(0))
    return x in (LEFT, RIGHT) or y in (TOP, BOTTOM)


@compiled
def _was_captured(before: Ram, origin: int, destination: int) -> bool:
    """Link is somewhere else in the dungeon, where no door or stairs could have led."""
    if (origin ^ destination) >> LEVEL_SHIFT or (origin | destination) & CAVE_BIT:
        return False
    if abs((origin >> 4) - (destination >> 4)) + abs((origin & 15) - (destination & 15)) <= 1:
        return False
    wallmasters = False
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        wallmasters |= before[at.TYPE + slot] == Type.WALLMASTER
    return wallmasters


@compiled
def count_items(ram: Ram, inventory: NDArray[np.int16]) -> None:
    for item in range(_ITEM_COUNT):
        inventory[item] = item_value(ram, item)


@inlined
def _observe_items(before: Ram, after: Ram, step: Step) -> None:
    touched = False
    for address in range(at.SWORD, at.RUPEES_TO_SUBTRACT + 1):
        touched |= before[address] != after[address]
    if touched:
        for item in range(_ITEM_COUNT):
            step.change[item] = item_value(after, item) - step.inventory[item]
            step.inventory[item] += step.change[item]
            step.inventory_changed |= step.change[item] != 0


@compiled
def _observe_drops(before: Ram, after: Ram, step: Step) -> int:
    """Returns how much the drops that Link picked up could heal."""
    offered = 0
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if not is_drop(before, slot) or is_drop(after, slot):
            continue
        near = is_within(variable(_PICKUP_REACH), before, slot, before, variable(0)) or is_within(
            variable(_PICKUP_REACH), before, slot, after, variable(0)
        )
        if near and before[at.DROP_LIFE + slot] >= _EXPIRING:
            step.picked_up = True
            offered += HEART * hearts_in_drop(before, slot)
    return offered


@compiled
def hearts_left(ram: Ram) -> float:
    return 0.0 if ram[at.MODE] == Mode.DYING else (health(ram) + 1) / HEART


@inlined
def _observe_health(before: Ram, after: Ram, offered: int, step: Step) -> None:
    had, has = health(before), health(after)
    from_containers = HEART * max(step.change[_CONTAINER], 0)
    # The clock makes Link invincible too, with the same timer.
    struck = after[at.INVINCIBLE] > before[at.INVINCIBLE] and after[at.CLOCK] == 0
    unhurt = max(had, has)
    if struck:  # a pickup can hide the blow
        unhurt = max(unhurt, min(had + offered + from_containers, containers(after) * HEART - 1))
    lost = unhurt - has
    if after[at.MODE] == Mode.DYING:  # the fatal blow may have had less left to take, or nothing
        smallest = HEART // 2 >> min(byte(after, at.RING), 2)
        lost = max(-(-lost // smallest), 1) * smallest
    elif lost % 32 == 1:  # the game takes an extra 256th when a blow breaks into a whole heart
        lost -= 1
    step.damage = lost / HEART
    step.healing = 0 if step.change[_TRIFORCE] > 0 else max(unhurt - had - from_containers, 0) / HEART
    step.health_before = (had + 1) / HEART
    step.health = hearts_left(after)
    step.max_health_before, step.max_health = containers(before), containers(after)


@inlined
def observe(before: Ram, after: Ram, step: Step) -> None:
    """Fill in a record that holds only the action, and the inventory before the step."""
    origin = place(before)
    destination = origin if after[at.MODE] == Mode.DYING else place(after)  # dying hides that he is in a cave
    step.place_before, step.place = origin, destination
    step.x_before, step.y_before, step.x, step.y = before[at.X], before[at.Y], after[at.X], after[at.Y]
    step.moved = origin != destination or step.x != step.x_before or step.y != step.y_before
    step.on_edge_before, step.on_edge = _on_edge(before), _on_edge(after)
    _observe_items(before, after, step)
    observe_enemies(before, after, step)
    offered = 0
    step.came_round = origin == destination and has_come_round(link_point(before), link_point(after))
    if origin == destination and not step.came_round:
        observe_hits(before, after, step)
        offered = _observe_drops(before, after, step)
    else:
        step.captured = _was_captured(before, origin, destination)
    _observe_health(before, after, offered, step)


@compiled
def observe_pairs(before: NDArray[np.uint8], after: NDArray[np.uint8], steps: NDArray[Any]) -> None:
    for row in range(len(steps)):
        count_items(before[row], steps[row].inventory)
        observe(before[row], after[row], steps[row])
