"""Link, what is around him, and for a guided agent, the way to the objective."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled, variable
from data.rows import GRID_COLUMNS, NO_DISTANCE
from replay.zelda.actions import DIRECTION_BITS, STEP_X, STEP_Y
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import offset
from replay.zelda.ram.state import (
    HEART,
    Ram,
    Type,
    beam_ready,
    byte,
    containers,
    health,
    hearts_in_drop,
    in_cave,
    is_active,
    is_drop,
    is_dying,
    is_enemy,
)
from replay.zelda.ram.threats import (
    SPEED_X,
    SPEED_Y,
    STANDING,
    Motion,
    distance_in_line,
    gap,
    in_sword_reach,
    is_shot,
    is_threat,
)
from replay.zelda.tasks.referee import Views
from replay.zelda.world.rooms import GRID_SIZE, link_point, neighbour
from training.observation.groups import NEAREST, WAYS

Floats = NDArray[np.float32]
Record = Any  # of features, by name

# Enemies that behave alike: walkers, then shooters, fliers, those that hide, wallmasters and bosses.
_FAMILY: Final = np.zeros(256, np.int64)
_FAMILY[0x01:0x0B] = 1
_FAMILY[[0x0D, 0x0E, 0x1A, 0x1B, 0x1C, 0x1D]] = 2
_FAMILY[[Type.BLUE_LEEVER, Type.RED_LEEVER, Type.ZORA]] = 3
_FAMILY[Type.WALLMASTER] = 4
_FAMILY[0x31 : Type.LAST_ENEMY + 1] = 5
_FIREBALLS: Final = (0x55, 0x56)
ENEMY, _SHOT, _DROP = range(3)
SOON, LATER = (3, 6), (9, 18)  # frames


@compiled
def _link(ram: Ram, out: Record) -> None:
    hearts = (health(ram) + 1) / HEART
    out.health_ratio, out.hearts, out.last_heart = hearts / containers(ram), min(hearts / 4, 1), hearts <= 1
    out.has_sword, out.beam_ready = ram[at.SWORD] > 0, beam_ready(ram)
    out.bombs, out.keys = min(ram[at.BOMBS] / 4, 1), min(ram[at.KEYS] / 2, 1)
    out.invincible, out.clock = min(ram[at.INVINCIBLE] / 24, 1), ram[at.CLOCK] > 0
    out.x, out.y = (ram[at.X] - 120.0) / 136, (ram[at.Y] - 141.0) / 141
    out.between_tiles, out.in_dungeon, out.in_cave = ram[at.GRID_OFFSET] != 0, ram[at.LEVEL] > 0, in_cave(ram)
    out.beam_out, out.bomb_out = ram[at.STATE + at.BEAM_SLOT] != 0, ram[at.STATE + at.FIRST_BOMB_SLOT] != 0
    for direction in range(4):
        out.facing[direction] = ram[at.FACING] == DIRECTION_BITS[direction]
    room = byte(ram, at.ROOM) & 0x7F
    out.room_row[room >> 4] = out.room_column[room & 15] = 1


@compiled
def leads_closer(ram: Ram, views: Views, env: int, way: int) -> int:
    """1 if a step that way nears the objective, -1 if it leads away, and otherwise 0."""
    start, distances = link_point(ram), views.distances[env]
    ahead = neighbour(start, way)
    if not views.walk[env, start] & DIRECTION_BITS[way]:
        return 0
    if ahead < 0:
        return 1 if views.allowed[env, way] else -1
    is_known = distances[ahead] != NO_DISTANCE and distances[start] != NO_DISTANCE
    return np.sign(distances[start] - distances[ahead]) if is_known else 0


@compiled
def room_to_walk(walk: NDArray[np.uint8], start: int, way: int) -> float:
    """How many of the next four tiles that way Link could walk on from, as a share."""
    for tiles in range(5):
        point = start + tiles * (STEP_X[way] + STEP_Y[way] * GRID_COLUMNS)
        if not (0 <= point < GRID_SIZE and walk[point] & DIRECTION_BITS[way]):
            return max(tiles - 1, 0) / 4
    return 1.0


@compiled
def _hints(views: Views, env: int, out: Record) -> None:
    status = views.status[env]
    out.distance, out.arrived = min(status["distance"] / 40, 1), status["distance"] == 0
    if status["objective"] < len(out.objective):
        out.objective[status["objective"]] = 1


@compiled
def _way(ram: Ram, walk: NDArray[np.uint8], motion: Motion, way: int, out: Record) -> None:
    """What lies one way: room to walk, danger and targets."""
    start = link_point(ram)
    walks = way != STANDING and (walk[start] & DIRECTION_BITS[way]) != 0
    out.can_walk[way] = walks
    out.room_to_walk[way] = room_to_walk(walk, start, way) if walks else 0
    heading = way if walks else STANDING
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if not is_threat(ram, slot):
            continue
        soon, later = (out.shot_soon, out.shot_later) if is_shot(ram, slot) else (out.enemy_soon, out.enemy_later)
        soon[way] = max(soon[way], min((24 - gap(ram, motion, slot, heading, SOON)) / 16, 1))
        later[way] = max(later[way], min((24 - gap(ram, motion, slot, heading, LATER)) / 16, 1))
        if way != STANDING and is_active(ram, slot) and ram[at.INVINCIBLE + slot] <= 4:
            if in_sword_reach(ram, motion, slot, way):
                out.sword_reaches[way] = 1
            distance = distance_in_line(ram, slot, way)
            if distance:
                out.beam_reaches[way] = max(out.beam_reaches[way], 1 - distance / 320)


@compiled
def _fits(ram: Ram, slot: int, sort: int) -> bool:
    if sort != ENEMY:
        return is_shot(ram, slot) if sort == _SHOT else is_drop(ram, slot)
    lurks = ram[at.TYPE + slot] == Type.WALLMASTER and not is_active(ram, slot)  # its position is false
    return is_enemy(ram, slot) and not is_dying(ram, slot) and not lurks


@compiled
def nearest(ram: Ram, sort: int, taken: int) -> int:
    """The slot of the nearest object of a sort whose bit is not in `taken`, or 0 if there is none."""
    best, best_distance = 0, np.inf
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if not taken >> slot & 1 and _fits(ram, slot, sort):
            x, y = offset(ram, slot)
            if abs(x) + abs(y) < best_distance:
                best, best_distance = slot, abs(x) + abs(y)
    return best


@compiled
def describe_offset(x: int, y: int, out: Floats) -> None:
    """On two scales, both of which fade with distance: what is far away matters little."""
    distance = max(abs(x), abs(y))
    near = max(1 - max(distance - 24, 0) / 32, 0) / max(distance, 24)
    nearness, far = 1 / (1 + distance / 32), max(distance, 96)
    for index, value in enumerate((nearness, x / far, y / far, x * near, y * near)):
        out[index] = value


@compiled
def _mover(ram: Ram, motion: Motion, slot: int, where: Floats, speed: Floats) -> None:
    x, y = offset(ram, slot)
    describe_offset(x, y, where)
    speed[0], speed[1] = min(max(motion[slot, SPEED_X] / 1.5, -1), 1), min(max(motion[slot, SPEED_Y] / 1.5, -1), 1)


@compiled
def _objects(ram: Ram, motion: Motion, out: Record) -> None:
    taken = variable(0)
    for index in range(NEAREST):
        enemy, shot = nearest(ram, variable(ENEMY), taken), nearest(ram, variable(_SHOT), taken)
        taken |= 1 << enemy | 1 << shot
        if enemy:
            _mover(ram, motion, enemy, out.enemy_offset[index], out.enemy_speed[index])
            out.enemy_active[index] = is_active(ram, enemy)
            out.enemy_invincible[index] = min(ram[at.INVINCIBLE + enemy] / 16, 1)
            out.enemy_hit_points[index] = min((ram[at.HIT_POINTS + enemy] >> 4) / 6, 1)
            out.enemy_family[index, _FAMILY[ram[at.TYPE + enemy]]] = 1
        if shot:
            _mover(ram, motion, shot, out.shot_offset[index], out.shot_speed[index])
            out.shot_is_fireball[index] = _FIREBALLS[0] <= ram[at.TYPE + shot] <= _FIREBALLS[1]
    drop = nearest(ram, variable(_DROP), taken)
    if drop:
        x, y = offset(ram, drop)
        describe_offset(x, y, out.drop_offset[:])
        out.drop_heals = hearts_in_drop(ram, drop) > 0


@compiled
def _crowd(ram: Ram, out: Record) -> None:
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        out.enemy_count = min(out.enemy_count + (is_enemy(ram, slot) and not is_dying(ram, slot)) / 8, 1)
        if ram[at.TYPE + slot] == Type.WALLMASTER:
            out.wallmasters = 1


@compiled
def observe_link(ram: Ram, views: Views, env: int, out: Record) -> None:
    _link(ram, out)
    _hints(views, env, out)
    _crowd(ram, out)


@compiled
def observe_nearby(ram: Ram, views: Views, env: int, out: Record) -> None:
    for way in range(WAYS):
        _way(ram, views.walk[env], views.motion[env], way, out)
    for way in range(4):
        out.leads_closer[way] = leads_closer(ram, views, env, way)
    _objects(ram, views.motion[env], out)
