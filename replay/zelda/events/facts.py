"""What is known about each step. A new fact is a line here, and a line where it is observed or remembered."""

from enum import IntEnum
from typing import Annotated, Any, Final, get_type_hints

import numpy as np
from numpy.typing import NDArray

from replay.zelda.ram.state import ITEMS


class Weapon(IntEnum):
    SWORD = 0
    BEAM = 1
    BOMB = 2
    ITEM = 3  # an arrow, a flame, the rod or the boomerang


Flags = Annotated[NDArray[np.bool_], "?"]
Integers = Annotated[NDArray[np.int32], "i4"]
Reals = Annotated[NDArray[np.float64], "f8"]
PerWeapon = Annotated[NDArray[np.int16], ("i2", len(Weapon))]
PerItem = Annotated[NDArray[np.int16], ("i2", len(ITEMS))]

Step = Any  # one record of FACTS, as compiled code sees it


class Facts:
    """An array per fact, with an entry per step. Unless its name says otherwise, a fact is read after the step."""

    episode: Annotated[NDArray[np.int64], "i8"]
    step: Integers
    env_index: Integers  # which of a batch's environments played it
    frames: Integers  # how long the step took
    kind: Integers  # of the action: a Kind
    direction: Integers  # of the action: a Direction
    ending: Integers  # an Ending
    overridden: Flags  # the scenario wrote to RAM before the step

    place_before: Integers  # level << 9 | in a cave << 8 | room
    place: Integers
    x_before: Integers
    y_before: Integers
    x: Integers
    y: Integers
    moved: Flags  # to another position or place
    came_round: Flags  # a maze brought Link back into the room that he left
    captured: Flags  # a wallmaster carried Link off

    # In hearts. A step can hold both damage and healing.
    health_before: Reals
    health: Reals
    max_health_before: Reals
    max_health: Reals
    damage: Reals
    healing: Reals  # apart from a heart container's or the Triforce's

    inventory: PerItem
    change: PerItem  # on this step
    inventory_changed: Flags
    picked_up: Flags  # something that lay on the floor

    hit: Flags  # an enemy was hurt, by any weapon
    hits: PerWeapon  # enemies hurt
    hit_points: PerWeapon
    kills: PerWeapon
    enemies_before: Integers  # those that are hidden or dying too
    enemies: Integers
    population_before: Integers  # the room's enemies, each one's hit points, and its drops, hashed to compare
    population: Integers
    nearest_enemy: Reals  # pixels to the nearest active enemy, or inf
    nearest_ahead: Reals  # the same, within 45 degrees of Link's facing
    beam_ready: Flags  # before the step
    exposure_change: Integers  # in how many of Link's four tiles are beside an active enemy
    same_enemies: Flags  # as many are active as before
    blocking: Flags  # the shield is sounding
    blocked: Flags  # it began to, at a projectile
    wallmasters: Flags  # the room has some
    hit_near_wallmaster: Flags  # one that was about to grab Link
    on_edge_before: Flags  # on the tiles along a dungeon's wall
    on_edge: Flags

    # These need the route or the episode's history.
    has_route: Flags
    has_distances: Flags
    leg_before: Integers
    leg: Integers  # how many legs of the route are behind Link
    found: Integers  # with no route: how many places, lasting items and opened ways he has found
    objective_before: Integers  # an Objective
    objective: Integers
    on_route: Flags  # the step changed room, to the one that the route wanted
    visited: Flags  # with `on_route`: the episode began in that room, or the route has led there before
    at_locked_door: Flags
    distance_before: Integers  # tiles to the objective, or NO_DISTANCE
    distance: Integers  # on the same map as `distance_before`
    held_distance_before: Integers  # the last known distance on the newest map, or 0: what a potential reads
    held_distance: Integers
    covered_before: Integers  # tiles gained on all the objectives so far: what a potential over the route reads
    covered: Integers
    tile_visits: Integers  # moves onto this tile since a move last changed room, hit or picked up
    collected: PerItem  # `change`, summed over the episode so far


_FIELDS = [(name, hint.__metadata__[0]) for name, hint in get_type_hints(Facts, include_extras=True).items()]
# Smallest first, so that the facts which most terms read share a few cache lines.
FACTS: Final = np.dtype(sorted(_FIELDS, key=lambda field: np.dtype(field[1]).itemsize), align=True)
