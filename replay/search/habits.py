"""Ways to play for a few steps, which a search mixes. Most give the guide other targets than the route's."""

from enum import IntEnum
from random import Random
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, copy_bytes
from data.rows import GRID_COLUMNS, GRID_ROWS, NO_ACTION, NO_DISTANCE
from replay.env.shard import Actions, Shard
from replay.zelda.actions import (
    ACTION_COUNT,
    DIRECTION_BITS,
    NO_TOOL,
    PLAIN_ACTION_COUNT,
    STEP_X,
    STEP_Y,
    WAIT_ACTION,
    Direction,
    Kind,
    Objective,
    kind_of,
)
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import weak_slot
from replay.zelda.ram.geometry import facing, offset
from replay.zelda.ram.state import Ram, beam_ready, byte, is_active, is_drop, is_dying, is_enemy
from replay.zelda.ram.threats import SPEED_X, SPEED_Y, STANDING, distance_in_line, gap, is_shot, is_threat
from replay.zelda.tasks.guide import guide_actions, pick_uniformly
from replay.zelda.tasks.referee import Views
from replay.zelda.world.rooms import ANY_LANE, GRID_SIZE, OPENING, link_point, mark_opening, neighbour, object_point
from replay.zelda.world.wavefront import fill_wavefront


class Habit(IntEnum):
    WANDER = 0  # any possible action, often the last one again
    CYCLE = 1  # a script, over and over
    WAIT = 2
    GUIDE = 3
    FIGHT = 4  # go for one type of enemy
    SHIELD = 5  # stand in an enemy's line, and walk into its shots
    COLLIDE = 6  # walk into an enemy
    COLLECT = 7  # fetch a drop, or the room's item
    LEAVE = 8  # by the exit that `target` names as an Objective, or the next that is in reach; NONE is the nearest
    GO_TO = 9  # the grid point `target`
    RUSH = 10  # the guide, heedless of danger, and fighting only where the route insists
    PRY = 11  # go to the grid point `target`, and there act out the script
    CLEAR = 12  # go for whichever enemy can be hurt, as the guide does when the route wants that


class Plan(NamedTuple):
    habit: Habit
    mistakes: float = 0.0  # the share of random actions
    target: int = 0
    script: bytes = b""


_LONGEST_SCRIPT: Final = 64
_PLAN: Final = np.dtype(
    [(name, "i4") for name in ("habit", "target", "turn", "script_size")]
    + [("mistakes", "f8"), ("script", "u1", _LONGEST_SCRIPT)]
)
_SLOTS_START: Final = at.FIRST_OBJECT_SLOT
_SLOTS_END: Final = at.LAST_OBJECT_SLOT + 1
_NO_SLOT: Final = 0
_BLOCKING_RANGE: Final = 28  # pixels
_SAFE_GAP: Final = 14
_NEXT_STEPS: Final = (3, 18)  # frames
_BEAM_RANGES: Final = (3, 6, 20)  # tiles
_EXITS: Final = range(Objective.EXIT_N, Objective.STAIRS + 1)
_EXIT_COUNT: Final = len(_EXITS)


def improvise(habit: Habit, random: Random) -> Plan:
    """A plan of this habit, with the rest left to chance."""
    mistakes = random.choice((0.0, 0.05, 0.25))
    if habit == Habit.WANDER:
        return Plan(habit, random.choice((0.2, 0.5, 1.0)))
    if habit == Habit.CYCLE:
        actions = [*range(2 * len(Direction)), WAIT_ACTION, random.randrange(PLAIN_ACTION_COUNT)]
        return Plan(habit, script=bytes(random.choices(actions, k=random.randint(1, 6))))
    if habit == Habit.LEAVE:
        return Plan(habit, mistakes, random.choice([Objective.NONE, Objective.NONE, *_EXITS]))
    return Plan(habit, mistakes, random.randrange(GRID_SIZE))


class Player:
    """Plays a plan in each of a shard's environments. It draws its own luck, so forks of one state differ."""

    def __init__(self, shard: Shard, random: Random) -> None:
        self._shard, self._luck = shard, np.random.default_rng(random.getrandbits(64))
        own = ("status", "walk", "distances", "possible", "allowed")
        self._aimed = shard.views._replace(**{name: getattr(shard.views, name).copy() for name in own})

    def adopt(self, plans: list[Plan]) -> None:
        self._plans = np.zeros(len(plans), _PLAN)
        for name in "habit", "target", "mistakes":
            self._plans[name] = [getattr(plan, name) for plan in plans]
        for env, plan in enumerate(plans):
            if script := plan.script[:_LONGEST_SCRIPT]:
                self._plans["script_size"][env], self._plans["script"][env, : len(script)] = len(script), list(script)

    def act(self) -> Actions:
        shard, luck = self._shard, self._luck.random((2, self._shard.size))
        memory = shard.engine.memory
        _aim(memory, shard.views, self._aimed, self._plans)
        actions = guide_actions(memory, self._aimed, luck[0], 0.0)
        _overrule(memory, self._aimed, shard.action_mask, self._plans, luck[1], actions)
        return actions


@compiled
def _quarry(ram: Ram, choice: int) -> int:
    """The slot of the nearest enemy of one of the types in the room."""
    favourite, best, best_range = -1, _NO_SLOT, 0
    for slot in range(_SLOTS_START, _SLOTS_END):
        if is_enemy(ram, slot) and not is_dying(ram, slot) and not ram[at.UNPLACED + slot]:
            # Any order of the types will do, so long as `choice` shuffles it.
            liking = (byte(ram, at.TYPE + slot) * 37 + 11) * (choice + 1) % 251
            x, y = offset(ram, slot)
            if liking > favourite or (liking == favourite and abs(x) + abs(y) < best_range):
                favourite, best, best_range = liking, slot, abs(x) + abs(y)
    return best


@compiled
def _mark_lines(walk: NDArray[np.uint8], point: int, near: int, far: int) -> None:
    """The points in the same row or column, from so many tiles away to so many."""
    for direction in range(4):
        for tiles in range(near, far + 1):
            row = point // GRID_COLUMNS + tiles * STEP_Y[direction]
            column = point % GRID_COLUMNS + tiles * STEP_X[direction]
            if 0 < row < GRID_ROWS - 1 and 0 < column < GRID_COLUMNS - 1:
                walk[row * GRID_COLUMNS + column] |= OPENING


@compiled
def _mark_targets(ram: Ram, walk: NDArray[np.uint8], habit: int, target: int) -> int:
    """Returns the objective whose wavefront leads to them. That of any exit starts from the points marked."""
    if habit == Habit.GO_TO or habit == Habit.PRY:
        walk[target] |= OPENING
    elif habit == Habit.CLEAR:
        return Objective.ENEMIES.value
    elif habit == Habit.LEAVE:
        if target == Objective.STAIRS:
            return target
        for side in range(4):
            if target == Objective.NONE or target == Objective.EXIT_N + side:
                mark_opening(ram, walk, side, ANY_LANE)
    elif habit == Habit.COLLECT:
        drops = 0
        for slot in range(_SLOTS_START, _SLOTS_END):
            if is_drop(ram, slot):
                walk[object_point(ram, slot)] |= OPENING
                drops += 1
        if not drops:
            return Objective.ITEM.value
    else:
        slot = _quarry(ram, target)
        near, far = 2, 3
        if habit == Habit.SHIELD:
            near, far = 5, 10
        elif beam_ready(ram):
            far = _BEAM_RANGES[target % len(_BEAM_RANGES)]
        if slot != _NO_SLOT:
            _mark_lines(walk, object_point(ram, weak_slot(ram, slot)), near, far)
    return Objective.EXIT_N.value


@compiled
def _aim(memory: NDArray[np.uint8], views: Views, aimed: Views, plans: NDArray[Any]) -> None:
    """Fill in the views that the guide will be shown."""
    for env in range(len(plans)):
        ram, habit, target, walk = memory[env], plans[env].habit, int(plans[env].target), aimed.walk[env]
        aimed.status[env] = views.status[env]
        copy_bytes(views.walk[env], walk, GRID_SIZE)
        has_errand = Habit.COLLECT <= habit <= Habit.GO_TO or habit == Habit.PRY
        peaceful = habit == Habit.SHIELD or (has_errand and plans[env].mistakes == 0)
        for action in range(ACTION_COUNT):
            aimed.possible[env, action] = views.possible[env, action] and (kind_of(action) == Kind.MOVE or not peaceful)
            aimed.allowed[env, action] = views.allowed[env, action]
        if habit <= Habit.GUIDE or habit == Habit.COLLIDE or habit == Habit.RUSH:
            for point in range(GRID_SIZE):
                aimed.distances[env, point] = views.distances[env, point]
            continue
        point = link_point(ram)
        for _ in range(_EXIT_COUNT if habit == Habit.LEAVE else 1):
            for other in range(GRID_SIZE):
                walk[other] &= 255 - OPENING
            fill_wavefront(ram, walk, _mark_targets(ram, walk, habit, target), aimed.distances[env])
            if aimed.distances[env, point] != NO_DISTANCE:
                break
            target = target + 1 if Objective.EXIT_N <= target < Objective.STAIRS else Objective.EXIT_N.value
        aimed.status[env]["tool"] = NO_TOOL
        # With no objective, the guide would wander.
        fights = habit == Habit.FIGHT or habit == Habit.CLEAR
        aimed.status[env]["objective"] = Objective.ENEMIES.value if fights else Objective.ITEM.value
        for side in range(4):
            at_the_exit = habit == Habit.LEAVE and (walk[point] & OPENING) != 0
            aimed.allowed[env, side] = neighbour(point, side) >= 0 or at_the_exit


@compiled
def _meet_shot(ram: Ram, motion: NDArray[np.float32]) -> int:
    for slot in range(_SLOTS_START, _SLOTS_END):
        for direction in range(4 if is_shot(ram, slot) else 0):
            ahead = distance_in_line(ram, slot, direction)
            receding = motion[slot, SPEED_X] * STEP_X[direction] + motion[slot, SPEED_Y] * STEP_Y[direction] > 0
            if ahead and not receding:
                return direction if ahead <= _BLOCKING_RANGE or facing(ram) != direction else WAIT_ACTION
    return NO_ACTION


@compiled
def _towards(ram: Ram, slot: int) -> int:
    x, y = offset(ram, slot)
    if abs(x) > abs(y):
        return Direction.E.value if x > 0 else Direction.W.value
    return Direction.S.value if y > 0 else Direction.N.value


@compiled
def _is_safe_to_stand(ram: Ram, motion: NDArray[np.float32]) -> bool:
    safe = True
    for slot in range(_SLOTS_START, _SLOTS_END):
        safe &= not is_threat(ram, slot) or gap(ram, motion, slot, STANDING, _NEXT_STEPS) > _SAFE_GAP
    return safe


@compiled
def _rush(ram: Ram, aimed: Views, env: int, guided: int, luck: float) -> int:
    status, point = aimed.status[env], link_point(ram)
    if status["distance"] <= 0 or (status["objective"] == Objective.ENEMIES and kind_of(guided) != Kind.MOVE):
        return guided
    for turn in range(4):
        side = (int(4 * luck) + turn) % 4
        ahead, is_open = neighbour(point, side), aimed.walk[env, point] & DIRECTION_BITS[side]
        if (
            ahead >= 0
            and is_open
            and aimed.allowed[env, side]
            and aimed.distances[env, ahead] == status["distance"] - 1
        ):
            return side
    return guided


@compiled
def _by_habit(ram: Ram, aimed: Views, env: int, plan: Any, guided: int, luck: float) -> int:
    habit, motion = plan.habit, aimed.motion[env]
    if habit == Habit.RUSH:
        return _rush(ram, aimed, env, guided, luck)
    if habit == Habit.WANDER:
        return max(aimed.status[env]["action"], 0)
    if habit == Habit.WAIT:
        return WAIT_ACTION if _is_safe_to_stand(ram, motion) else guided
    if habit == Habit.COLLIDE:
        slot = _quarry(ram, plan.target)
        return _towards(ram, slot) if slot and is_active(ram, slot) else WAIT_ACTION
    block = _meet_shot(ram, motion) if habit == Habit.SHIELD else NO_ACTION
    if block != NO_ACTION:
        return block
    stays = habit in (Habit.FIGHT.value, Habit.SHIELD.value, Habit.GO_TO.value) and kind_of(guided) == Kind.MOVE
    arrived = aimed.distances[env, link_point(ram)] <= 0  # or there is no way there
    return WAIT_ACTION if stays and arrived and _is_safe_to_stand(ram, motion) else guided


@compiled
def _overrule(
    memory: NDArray[np.uint8],
    aimed: Views,
    masks: NDArray[np.bool_],
    plans: NDArray[Any],
    luck: NDArray[np.float64],
    actions: Actions,
) -> None:
    """Turn the guide's actions into the plans'."""
    for env in range(len(plans)):
        plan = plans[env]
        if luck[env] < plan.mistakes:
            choices = ACTION_COUNT if plan.habit == Habit.WANDER else PLAIN_ACTION_COUNT  # the menu takes long
            action = pick_uniformly(masks[env, :choices], luck[env] / plan.mistakes)
            plan.turn += plan.habit == Habit.CYCLE  # it takes the place of a step, so that the lap keeps its length
        elif plan.script_size and (plan.turn or plan.habit != Habit.PRY or link_point(memory[env]) == plan.target):
            action = plan.script[plan.turn % plan.script_size]
            plan.turn += 1
        else:
            action = _by_habit(memory[env], aimed, env, plan, actions[env], luck[env] * 4096 % 1)
        actions[env] = action if masks[env, action] else WAIT_ACTION
