"""The distance in tiles from every grid point to the objective. It needs only what a trace's row holds."""

from functools import partial
from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled, compiled_for_both
from data.rows import GRID_COLUMNS, GRID_ROWS, NO_DISTANCE
from replay.zelda.actions import DIRECTION_BITS, STEP_X, STEP_Y, Objective
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import hit_points, is_gohma, is_immune, weak_slot
from replay.zelda.ram.state import Ram, Type, byte, in_cave, is_dying, is_enemy
from replay.zelda.world.rooms import (
    BOTTOM,
    GRID_SIZE,
    GRID_TOP,
    LEFT,
    OPENING,
    RIGHT,
    STAIRS,
    TOP,
    grid_point,
    neighbour,
    object_point,
)

_SWORD_REACH: Final = 2  # tiles
_PICKUP_REACH: Final = 8  # pixels
CAVE_WARE: Final = (120, 157)

# [point, direction] is the point from which a step that way arrives. Past the screen's edge it is the point itself.
_ROW, _COLUMN = np.indices((GRID_ROWS, GRID_COLUMNS)).reshape(2, GRID_SIZE, 1)
_SOURCES: Final = (
    (_ROW - STEP_Y).clip(0, GRID_ROWS - 1) * GRID_COLUMNS + (_COLUMN - STEP_X).clip(0, GRID_COLUMNS - 1)
).astype("u2")


@compiled
def is_quarry(ram: Ram, slot: int) -> bool:
    """Whether the slot holds an enemy that must die for the room to be clear."""
    kind = ram[at.TYPE + slot]
    is_bubble = Type.FIRST_BUBBLE <= kind <= Type.LAST_BUBBLE
    endless = kind == Type.ZORA or Type.BOULDER_SOURCE <= kind <= Type.BOULDER or is_bubble
    return is_enemy(ram, slot) and not is_dying(ram, slot) and not endless


@compiled
def count_quarry(ram: Ram) -> int:
    count = 0
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        count += is_quarry(ram, slot)
    return count


@compiled
def hit_points_left(ram: Ram) -> int:
    """Of the room's quarry. A Keese, which has none, counts as one."""
    points = 0
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if is_quarry(ram, slot):
            points += max(hit_points(ram, slot), 1)
    return points


@compiled
def item_shows(ram: Ram) -> bool:
    return ram[at.STATE + at.ROOM_ITEM_SLOT] == 0


@compiled
def _mark_item(ram: Ram, distances: NDArray[np.int16]) -> None:
    if in_cave(ram) and ram[at.LEVEL] == 0:
        distances[grid_point(CAVE_WARE[0], CAVE_WARE[1])] = 0
        return
    x, y = byte(ram, at.X + at.ROOM_ITEM_SLOT), byte(ram, at.Y + at.ROOM_ITEM_SLOT) - 3 - GRID_TOP
    for row in range(max((y - _PICKUP_REACH + 7) >> 3, 0), min((y + _PICKUP_REACH >> 3) + 1, GRID_ROWS)):
        for column in range(max((x - _PICKUP_REACH + 7) >> 3, 0), min((x + _PICKUP_REACH >> 3) + 1, GRID_COLUMNS)):
            distances[row * GRID_COLUMNS + column] = 0


@compiled
def _mark_enemies(ram: Ram, distances: NDArray[np.int16]) -> None:
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if not is_quarry(ram, slot) or is_immune(ram, slot):
            continue
        row, column = divmod(object_point(ram, weak_slot(ram, slot)), GRID_COLUMNS)
        if ram[at.TYPE + slot] == Type.WALLMASTER and ram[at.STATE + slot] == 0:  # it comes out when Link is by a wall
            for row in range(TOP, BOTTOM + 1):
                for column in range(LEFT, RIGHT + 1, 1 if row in (TOP, BOTTOM) else RIGHT - LEFT):
                    distances[row * GRID_COLUMNS + column] = 0
            continue
        if is_gohma(ram, slot):  # arrows reach its eye only from below
            for below in range(row + _SWORD_REACH, GRID_ROWS):
                distances[below * GRID_COLUMNS + column] = 0
            continue
        for shift in range(-_SWORD_REACH, _SWORD_REACH + 1):
            distances[row * GRID_COLUMNS + min(max(column + shift, 0), GRID_COLUMNS - 1)] = 0
            distances[min(max(row + shift, 0), GRID_ROWS - 1) * GRID_COLUMNS + column] = 0


@partial(compiled_for_both, _nrt=True)
def fill_wavefront(ram: Ram, walk: NDArray[np.uint8], objective: int, distances: NDArray[np.int16]) -> None:
    """Fill in GRID_SIZE distances. Points from which the objective cannot be reached get NO_DISTANCE."""
    distances[:] = NO_DISTANCE
    if objective == Objective.ENEMIES:
        _mark_enemies(ram, distances)
    elif objective == Objective.ITEM:
        _mark_item(ram, distances)
    elif objective != Objective.NONE:
        goal = STAIRS if objective == Objective.STAIRS else OPENING
        for point in range(GRID_SIZE):
            if walk[point] & goal:
                distances[point] = 0

    queue = np.empty(GRID_SIZE, np.uint16)
    tail = 0
    for point in range(GRID_SIZE):
        queue[tail] = point
        tail += distances[point] == 0
    for head in range(GRID_SIZE):
        if head == tail:
            break
        point = queue[head]
        for direction in range(4):
            source = _SOURCES[point, direction]
            if distances[source] == NO_DISTANCE and walk[source] & DIRECTION_BITS[direction]:
                distances[source] = distances[point] + 1
                if not walk[source] & STAIRS:  # a path may start on stairs, but not cross them
                    queue[tail] = source
                    tail += 1


@allocating
def distances_from(walk: NDArray[np.uint8], start: int) -> NDArray[np.int16]:
    """The other way round: how far Link would walk to each point. He may end on stairs, but not cross them."""
    distances, queue = np.full(GRID_SIZE, NO_DISTANCE, np.int16), np.empty(GRID_SIZE, np.int64)
    distances[start], queue[0], head, tail = 0, start, 0, 1
    while head < tail:
        point, head = queue[head], head + 1
        for direction in range(4 if point == start or not walk[point] & STAIRS else 0):
            ahead = neighbour(point, direction)
            if ahead >= 0 and walk[point] & DIRECTION_BITS[direction] and distances[ahead] == NO_DISTANCE:
                distances[ahead], queue[tail], tail = distances[point] + 1, ahead, tail + 1
    return distances
