"""A scripted player: it follows the wavefront, fights what it meets and collects what drops."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled, variable
from data.rows import NO_DISTANCE
from replay.zelda.actions import (
    DIRECTION_BITS,
    NO_TOOL,
    STEP_X,
    STEP_Y,
    WAIT_ACTION,
    Kind,
    Objective,
    Tool,
    action_of,
    kind_of,
    menu_action,
)
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import is_immune, is_open_from, tool_against, weak_slot
from replay.zelda.ram.geometry import facing, offset
from replay.zelda.ram.inventory import is_busy
from replay.zelda.ram.state import HEART, Ram, Type, beam_ready, byte, containers, health, is_active, is_drop
from replay.zelda.ram.threats import STANDING, distance_in_line, gap, in_sword_reach, is_shot, is_threat
from replay.zelda.tasks.referee import Views, weak_wall
from replay.zelda.tasks.route import UNSET
from replay.zelda.world.obstacles import ANYWHERE, side_towards
from replay.zelda.world.rooms import link_point, neighbour

NO_CHOICE: Final = -1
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
def wield(views: Views, console: int, tool: int, direction: int) -> int:
    """The action that uses a tool, through the menu only if it must. NO_CHOICE if there is none."""
    action = menu_action(tool, direction)
    if views.status[console]["selected"] == tool:
        action = action_of(Kind.BOMBS.value if tool == Tool.BOMBS else Kind.ITEM.value, direction)
    return action if views.possible[console, action] else NO_CHOICE


@compiled
def do_deed(ram: Ram, views: Views, console: int) -> int:
    """What the objective wants of Link where he stands, if that is more than walking. A potion comes first."""
    status = views.status[console]
    objective, tool, side = variable(status["objective"]), variable(status["tool"]), facing(ram)
    if 4 * health(ram) <= containers(ram) * HEART and views.possible[console, menu_action(Tool.POTION.value, side)]:
        return wield(views, console, variable(Tool.POTION.value), side)
    if status["distance"] != 0:
        return NO_CHOICE
    if Objective.EXIT_N <= objective <= Objective.EXIT_W:
        side = objective - Objective.EXIT_N.value
        tool = NO_TOOL if weak_wall(views, console) == UNSET else Tool.BOMBS.value
    elif status["target"] != ANYWHERE:
        side = side_towards(link_point(ram), variable(status["target"]))
    if objective == Objective.PUSH:
        return action_of(Kind.MOVE.value, side)
    if tool == NO_TOOL:
        return NO_CHOICE
    return WAIT_ACTION if is_busy(ram, tool) else wield(views, console, tool, side)


@compiled
def _attack(ram: Ram, views: Views, console: int, spare_bombs: int, luck: float) -> int:
    status = views.status[console]
    can_strike = views.possible[console, action_of(Kind.SWORD.value, 0)]
    may_bomb = spare_bombs > 0 and status["selected"] == Tool.BOMBS and luck < _BOMB_CHANCE
    best, best_range = NO_CHOICE, 256 if status["objective"] == Objective.ENEMIES else 80
    for body in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        slot, in_the_way = weak_slot(ram, body), ram[at.TYPE + body] == Type.GUARD_FIRE
        if not (is_active(ram, body) or in_the_way) or ram[at.INVINCIBLE + slot] > 4 or is_immune(ram, body):
            continue
        needed = tool_against(ram, body)
        tool = Tool.BOMBS.value if needed == NO_TOOL and may_bomb else needed
        for direction in range(4):
            ahead = distance_in_line(ram, slot, direction)
            if not is_open_from(ram, body, direction):
                continue
            in_range = 0 < ahead <= (_BOMB_RANGE if tool == Tool.BOMBS else 256)
            if in_range and (tool == Tool.BOMBS or tool == Tool.ARROWS) and not is_busy(ram, tool):
                action = wield(views, console, tool, direction)
                if action != NO_CHOICE and (needed == NO_TOOL or status["objective"] == Objective.ENEMIES):
                    return action
            if needed != NO_TOOL or not can_strike:
                continue
            if in_sword_reach(ram, views.motion[console], slot, direction):
                best, best_range = action_of(Kind.SWORD.value, direction), 0
            elif 0 < ahead < best_range and beam_ready(ram) and ram[at.TYPE + body] != Type.GANON:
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
        elif views.status[console]["objective"] == Objective.NONE:  # with nowhere to go, mostly keep going
            facing = ram[at.FACING]
            cost = 0.0 if facing == DIRECTION_BITS[direction] else 2 if facing == DIRECTION_BITS[direction ^ 1] else 0.6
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


@allocating
def guide_actions(
    memory: NDArray[np.uint8], views: Views, luck: NDArray[np.float64], mistakes: float
) -> NDArray[np.int8]:
    """An action for each console. A share of them, `mistakes`, is any possible action instead."""
    actions = np.empty(len(luck), np.int8)
    for console in range(len(luck)):
        ram, fresh_luck = memory[console], luck[console] * 4096 % 1
        if luck[console] < mistakes:
            choices = views.possible[console].copy()
            for action in range(action_of(Kind.BOMBS.value, 0), len(choices) if mistakes < 1 else 0):
                choices[action] &= views.allowed[console, action]  # or a few slips would spend what the route needs
            actions[console] = pick_uniformly(choices, fresh_luck)
            continue
        under_fire = _risk(ram, views, console, variable(STANDING), np.bool_(True)) > _SAFE_GAP / 4
        action = NO_CHOICE if under_fire else do_deed(ram, views, console)
        if action == NO_CHOICE and not under_fire:
            action = _attack(ram, views, console, byte(ram, at.BOMBS) - views.status[console]["keep_bombs"], fresh_luck)
        actions[console] = action if action != NO_CHOICE else _move(ram, views, console, fresh_luck)
    return actions


@allocating
def advice(memory: NDArray[np.uint8], views: Views) -> NDArray[np.int8]:
    """The guide's action where it pushes, or uses a tool that is needed, and elsewhere NO_CHOICE."""
    actions = np.full(len(memory), NO_CHOICE, np.int8)
    for console in range(len(memory)):
        action = do_deed(memory[console], views, console)
        if action == NO_CHOICE:
            action = _attack(memory[console], views, console, variable(0), 1.0)
        if action != NO_CHOICE and action != WAIT_ACTION and kind_of(action) != Kind.SWORD:
            actions[console] = action
    return actions
