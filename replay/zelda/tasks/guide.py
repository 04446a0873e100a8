"""A scripted player: it follows the wavefront, fights what it meets and collects what drops."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, variable
from data.rows import NO_DISTANCE
from replay.zelda.actions import DIRECTION_BITS, STEP_X, STEP_Y, WAIT_ACTION, Kind, Objective, action_of
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import offset
from replay.zelda.ram.state import Ram, Type, beam_ready, is_active, is_drop
from replay.zelda.ram.threats import STANDING, distance_in_line, gap, in_sword_reach, is_shot, is_threat
from replay.zelda.tasks.referee import Views
from replay.zelda.world.rooms import BOMBABLE, link_point, neighbour

_NONE: Final = -1
_SAFE_GAP: Final = 16.0  # pixels
_NEXT_STEPS: Final = (3, 12)  # frames
_DETOUR: Final = 48  # pixels that a drop is worth
_BOMB_RANGE: Final = 36
_BOMB_CHANCE: Final = 0.3


@compiled
def _risk(ram: Ram, views: Views, console: int, direction: int, shots_only: np.bool_) -> float:
    risk = 0.0
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if is_shot(ram, slot) if shots_only else is_threat(ram, slot):
            risk += max(_SAFE_GAP - gap(ram, views.motion[console], slot, direction, _NEXT_STEPS), 0)
    return risk


@compiled
def _attack(ram: Ram, views: Views, console: int, luck: float) -> int:
    possible, status = views.possible[console], views.status[console]
    can_strike, can_bomb = possible[action_of(Kind.SWORD.value, 0)], possible[action_of(Kind.BOMBS.value, 0)]
    fuse_lit = ram[at.STATE + at.FIRST_BOMB_SLOT] != 0
    side = status["objective"] - Objective.EXIT_N
    at_a_weak_wall = 0 <= side < 4 and status["distance"] == 0 and views.doors[console, side] == BOMBABLE
    if at_a_weak_wall and can_bomb:
        return WAIT_ACTION if fuse_lit else action_of(Kind.BOMBS.value, side)
    best, best_range = _NONE, 256 if status["objective"] == Objective.ENEMIES else 80
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if not is_active(ram, slot) or ram[at.INVINCIBLE + slot] > 4:
            continue
        armoured = ram[at.TYPE + slot] == Type.DODONGO
        for direction in range(4):
            ahead = distance_in_line(ram, slot, direction)
            head_on = ram[at.FACING + slot] == DIRECTION_BITS[direction ^ 1]  # a Dodongo must swallow it
            bomb_it = 0 < ahead <= _BOMB_RANGE and (head_on if armoured else luck < _BOMB_CHANCE)
            if bomb_it and can_bomb and not fuse_lit:
                return action_of(Kind.BOMBS.value, direction)
            if armoured or not can_strike:
                continue
            if in_sword_reach(ram, views.motion[console], slot, direction):
                best, best_range = action_of(Kind.SWORD.value, direction), 0
            elif 0 < ahead < best_range and beam_ready(ram):
                best, best_range = action_of(Kind.SWORD.value, direction), ahead
    return best


@compiled
def _move(ram: Ram, views: Views, console: int, luck: float) -> int:
    point, distances = link_point(ram), views.distances[console]
    drop_x, drop_y, drop_range = 0, 0, _DETOUR
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        x, y = offset(ram, slot)
        if is_drop(ram, slot) and abs(x) + abs(y) < drop_range:
            drop_x, drop_y, drop_range = x, y, abs(x) + abs(y)

    best, best_cost = WAIT_ACTION, np.inf
    for direction in range(4):
        if not (views.allowed[console, direction] and views.walk[console, point] & DIRECTION_BITS[direction]):
            continue
        ahead = neighbour(point, direction)
        if drop_range < _DETOUR:
            cost = (abs(drop_x - 8 * STEP_X[direction]) + abs(drop_y - 8 * STEP_Y[direction])) / 8
        elif ahead < 0:
            cost = -1.0
        else:
            cost = distances[ahead] if distances[ahead] != NO_DISTANCE else distances[point] + 1.0
        luck = luck * 64 % 1
        cost += _risk(ram, views, console, direction, np.bool_(False)) + 0.9 * luck
        if cost < best_cost:
            best, best_cost = direction, cost
    return best


@compiled
def pick_uniformly(mask: NDArray[np.bool_], luck: float) -> int:
    remaining = int(luck * mask.sum())
    for action in range(len(mask)):
        if mask[action] and (remaining := remaining - 1) < 0:
            return action
    return WAIT_ACTION


@compiled
def guide_actions(
    memory: NDArray[np.uint8], views: Views, luck: NDArray[np.float64], mistakes: float
) -> NDArray[np.int8]:
    """An action for each console. A share of them, `mistakes`, is any possible action instead."""
    actions = np.empty(len(luck), np.int8)
    for console in range(len(luck)):
        ram, fresh_luck = memory[console], luck[console] * 4096 % 1
        if luck[console] < mistakes:
            actions[console] = pick_uniformly(views.possible[console], fresh_luck)
            continue
        under_fire = _risk(ram, views, console, variable(STANDING), np.bool_(True)) > _SAFE_GAP / 4
        attack = _NONE if under_fire else _attack(ram, views, console, fresh_luck)
        actions[console] = attack if attack != _NONE else _move(ram, views, console, fresh_luck)
    return actions
