"""What the agent is told: numbers in [-1, 1], made from RAM and the route's current objective."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from data.rows import GRID_COLUMNS, NO_DISTANCE
from replay.env.shard import Players
from replay.zelda.actions import DIRECTION_BITS, STEP_X, STEP_Y, Objective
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

Features = NDArray[np.float32]

OBSERVATION_VERSION: Final = 1

_LINK_SIZE: Final = 24
_PLACE_SIZE: Final = 8 + 16 + len(Objective)
_WAY_SIZE: Final = 9  # for each direction, and for standing
_FAMILIES: Final = 6
_OBJECT_SIZE: Final = 10 + _FAMILIES
_SHOT_SIZE: Final = 8
_ENEMIES, _SHOTS = 3, 3
_DROP_SIZE: Final = 6
_WAYS_AT: Final = _LINK_SIZE + _PLACE_SIZE
_ENEMIES_AT: Final = _WAYS_AT + 5 * _WAY_SIZE
_SHOTS_AT: Final = _ENEMIES_AT + _ENEMIES * _OBJECT_SIZE
_DROP_AT: Final = _SHOTS_AT + _SHOTS * _SHOT_SIZE
OBSERVATION_SIZE: Final = _DROP_AT + _DROP_SIZE

# Enemies that behave alike: walkers, then shooters, fliers, those that hide, wallmasters and bosses.
_FAMILY: Final = np.zeros(256, np.int64)
_FAMILY[0x01:0x0B] = 1
_FAMILY[[0x0D, 0x0E, 0x1A, 0x1B, 0x1C, 0x1D]] = 2
_FAMILY[[Type.BLUE_LEEVER, Type.RED_LEEVER, Type.ZORA]] = 3
_FAMILY[Type.WALLMASTER] = 4
_FAMILY[0x31 : Type.LAST_ENEMY + 1] = 5
_FIREBALLS: Final = (0x55, 0x56)
_ENEMY, _SHOT, _DROP = range(3)


def observe(players: Players, out: Features) -> None:
    """Fill in a row of OBSERVATION_SIZE for each console."""
    _observe(players.engine.memory, players.views, out)


@compiled
def _link(ram: Ram, out: Features) -> None:
    hearts = (health(ram) + 1) / HEART
    out[0], out[1], out[2], out[3] = hearts / containers(ram), min(hearts / 4, 1), hearts <= 1, beam_ready(ram)
    out[4], out[5], out[6] = ram[at.SWORD] > 0, min(ram[at.BOMBS] / 4, 1), min(ram[at.KEYS] / 2, 1)
    out[7], out[8], out[9] = min(ram[at.INVINCIBLE] / 24, 1), ram[at.CLOCK] > 0, ram[at.GRID_OFFSET] != 0
    out[10], out[11] = (ram[at.X] - 120.0) / 136, (ram[at.Y] - 141.0) / 141
    out[12], out[13] = ram[at.LEVEL] > 0, in_cave(ram)
    out[14], out[15] = ram[at.STATE + at.BEAM_SLOT] != 0, ram[at.STATE + at.FIRST_BOMB_SLOT] != 0
    for direction in range(4):
        out[16 + direction] = ram[at.FACING] == DIRECTION_BITS[direction]


@compiled
def _way(ram: Ram, views: Views, console: int, direction: int, out: Features) -> None:
    """What lies one way: room to walk, the objective, danger and targets."""
    motion, distances, start = views.motion[console], views.distances[console], link_point(ram)
    walks = direction != STANDING and (views.walk[console, start] & DIRECTION_BITS[direction]) != 0
    if walks:
        ahead = neighbour(start, direction)
        out[0] = 1
        if ahead < 0:
            out[1] = 1 if views.allowed[console, direction] else -1
        elif distances[ahead] != NO_DISTANCE and distances[start] != NO_DISTANCE:
            out[1] = np.sign(distances[start] - distances[ahead])
        for tiles in range(1, 5):
            point = start + tiles * (STEP_X[direction] + STEP_Y[direction] * GRID_COLUMNS)
            if not (0 <= point < GRID_SIZE and views.walk[console, point] & DIRECTION_BITS[direction]):
                break
            out[2] = tiles / 4
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if not is_threat(ram, slot):
            continue
        heading, first = direction if walks else STANDING, 5 if is_shot(ram, slot) else 3
        out[first] = max(out[first], min((24 - gap(ram, motion, slot, heading, 3, 6)) / 16, 1))
        out[first + 1] = max(out[first + 1], min((24 - gap(ram, motion, slot, heading, 9, 18)) / 16, 1))
        if direction != STANDING and is_active(ram, slot) and ram[at.INVINCIBLE + slot] <= 4:
            if in_sword_reach(ram, motion, slot, direction):
                out[7] = 1
            distance = distance_in_line(ram, slot, direction)
            if distance:
                out[8] = max(out[8], 1 - distance / 320)


@compiled
def _fits(ram: Ram, slot: int, sort: int) -> bool:
    if sort != _ENEMY:
        return is_shot(ram, slot) if sort == _SHOT else is_drop(ram, slot)
    lurks = ram[at.TYPE + slot] == Type.WALLMASTER and not is_active(ram, slot)  # its position is false
    return is_enemy(ram, slot) and not is_dying(ram, slot) and not lurks


@compiled
def _nearest(ram: Ram, sort: int, taken: NDArray[np.bool_]) -> int:
    """Take the slot of the nearest object of a sort that is not yet taken, or 0 if there is none."""
    best, best_distance = 0, np.inf
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        if not taken[slot] and _fits(ram, slot, sort):
            x, y = offset(ram, slot)
            if abs(x) + abs(y) < best_distance:
                best, best_distance = slot, abs(x) + abs(y)
    taken[best] = True
    return best


@compiled
def _position(ram: Ram, slot: int, out: Features) -> None:
    """On two scales, both of which fade with distance: what is far away matters little."""
    x, y = offset(ram, slot)
    distance = max(abs(x), abs(y))
    near = max(1 - max(distance - 24, 0) / 32, 0) / max(distance, 24)
    out[0], out[1], out[2] = 1 / (1 + distance / 32), x / max(distance, 96), y / max(distance, 96)
    out[3], out[4] = x * near, y * near


@compiled
def _mover(ram: Ram, motion: Motion, slot: int, out: Features) -> None:
    _position(ram, slot, out)
    out[5], out[6] = min(max(motion[slot, SPEED_X] / 1.5, -1), 1), min(max(motion[slot, SPEED_Y] / 1.5, -1), 1)


@compiled
def _objects(ram: Ram, motion: Motion, out: Features) -> None:
    taken = np.zeros(at.LAST_OBJECT_SLOT + 1, np.bool_)
    for index in range(_ENEMIES):
        slot = _nearest(ram, _ENEMY, taken)
        if slot:
            enemy = out[_ENEMIES_AT + index * _OBJECT_SIZE :]
            _mover(ram, motion, slot, enemy)
            enemy[7], enemy[8] = is_active(ram, slot), min(ram[at.INVINCIBLE + slot] / 16, 1)
            enemy[9], enemy[10 + _FAMILY[ram[at.TYPE + slot]]] = min((ram[at.HIT_POINTS + slot] >> 4) / 6, 1), 1
    for index in range(_SHOTS):
        slot = _nearest(ram, _SHOT, taken)
        if slot:
            shot = out[_SHOTS_AT + index * _SHOT_SIZE :]
            _mover(ram, motion, slot, shot)
            shot[7] = _FIREBALLS[0] <= ram[at.TYPE + slot] <= _FIREBALLS[1]
    slot = _nearest(ram, _DROP, taken)
    if slot:
        _position(ram, slot, out[_DROP_AT:])
        out[_DROP_AT + 5] = hearts_in_drop(ram, slot) > 0


@compiled
def _observe(memory: NDArray[np.uint8], views: Views, observations: Features) -> None:
    for console in range(len(memory)):
        ram, status, out = memory[console], views.status[console], observations[console]
        out[:] = 0
        _link(ram, out)
        out[20], out[21] = min(status["distance"] / 40, 1), status["distance"] == 0
        for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
            out[22] = min(out[22] + (is_enemy(ram, slot) and not is_dying(ram, slot)) / 8, 1)
            if ram[at.TYPE + slot] == Type.WALLMASTER:
                out[23] = 1
        room = byte(ram, at.ROOM) & 0x7F
        out[_LINK_SIZE + (room >> 4)] = out[_LINK_SIZE + 8 + (room & 15)] = 1
        out[_LINK_SIZE + 24 + status["objective"]] = 1
        for direction in range(STANDING + 1):
            _way(ram, views, console, direction, out[_WAYS_AT + direction * _WAY_SIZE :])
        _objects(ram, views.motion[console], out)
