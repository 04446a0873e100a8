"""The room as it looks in each direction, with that direction ahead: its floor, the way on, and each object."""

from typing import Final

import numpy as np

from data.compiled import compiled, copy_bytes, variable
from data.rows import GRID_COLUMNS, GRID_ROWS, RAM_SIZE
from replay.zelda.actions import DIRECTION_BITS, STEP_X, STEP_Y, Direction, Tool
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import hit_points, is_gleeok, is_immune, is_open_from, tool_against, weak_slot
from replay.zelda.ram.geometry import offset
from replay.zelda.ram.inventory import can_strike
from replay.zelda.ram.state import (
    HEART,
    Ram,
    Type,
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
from replay.zelda.world.rooms import is_floor, link_point
from replay.zelda.world.wavefront import is_quarry
from training.observation.groups import OBJECT_KINDS, OBJECTS, TILES_ACROSS
from training.observation.nearby import LATER, SOON, Record, leads_closer, room_to_walk
from training.observation.quest import deed_side

_N, _S, _E, _W = (side.value for side in Direction)
# By direction: itself, the one behind, and those to its right and left.
_TURNS: Final = np.array([(_N, _S, _E, _W), (_S, _N, _W, _E), (_E, _W, _S, _N), (_W, _E, _N, _S)])
_SLOTS: Final = (*range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1), at.FIRST_BOMB_SLOT, at.SECOND_BOMB_SLOT)
_WEAPON_SLOTS: Final = (at.BEAM_SLOT, at.FIRST_BOMB_SLOT, at.SECOND_BOMB_SLOT, at.ARROW_SLOT)
# Kinds past the game's own types: what a drop is, and what Link has laid down.
_DROP_KIND, _BOMB_KIND, _FLAME_KIND = 0x70, 0x7E, 0x7F
_FUSE, _FIRST_FLAME = 0x12, 0x20  # states
_RESTING: Final = 5  # of a flier


@compiled
def _turned(x: float, y: float, way: int) -> tuple[float, float]:
    """How far ahead, and how far to the right."""
    return x * STEP_X[way] + y * STEP_Y[way], y * STEP_X[way] - x * STEP_Y[way]


@compiled
def _clipped(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@compiled
def _vitals(ram: Ram, out: Record) -> None:
    out.life, out.capacity = health(ram) / (16 * HEART), containers(ram) / 16
    out.full_health = health(ram) >= containers(ram) * HEART - HEART // 2
    out.ring, out.potions = min(ram[at.RING] / 2, 1), min(ram[at.POTION] / 2, 1)
    out.shield, out.can_strike = ram[at.MAGIC_SHIELD] != 0, can_strike(ram)
    out.swallowed, out.in_cellar = ram[at.HELD_BY_LIKE_LIKE] != 0, in_cave(ram) and ram[at.LEVEL] != 0
    for index in range(len(_WEAPON_SLOTS)):
        out.out[index] = ram[at.STATE + _WEAPON_SLOTS[index]] != 0
    for stage in range(3):
        out.fuse[stage] = ram[at.STATE + at.FIRST_BOMB_SLOT] == _FUSE + stage


@compiled
def _surroundings(ram: Ram, views: Views, env: int, way: int, out: Record) -> None:
    walk, point = views.walk[env], link_point(ram)
    row, column = divmod(point, GRID_COLUMNS)
    out.way[way, way] = 1
    for turn in range(4):
        side = _TURNS[way, turn]
        out.way_faced[way, turn] = ram[at.FACING] == DIRECTION_BITS[side]
        out.way_walkable[way, turn] = (walk[point] & DIRECTION_BITS[side]) != 0
        out.way_closer[way, turn] = leads_closer(ram, views, env, side)
    ahead, aside = _turned((column - 15) / 15, (row - 10) / 10, way)
    out.way_place[way, 0], out.way_place[way, 1] = ahead, aside
    ahead, aside = _turned(float(column & 1), float(row & 1), way)
    out.way_half_square[way, 0], out.way_half_square[way, 1] = abs(ahead), abs(aside)
    out.way_room[way] = room_to_walk(walk, point, way)
    out.way_allowed[way], out.way_deed[way] = views.allowed[env, way], deed_side(views, env) == way
    for square in range(TILES_ACROSS**2):  # of two tiles by two, with Link's in the middle
        forward, right = (
            2 * (square // TILES_ACROSS - TILES_ACROSS // 2),
            2 * (square % TILES_ACROSS - TILES_ACROSS // 2),
        )
        x, y = column + forward * STEP_X[way] - right * STEP_Y[way], row + forward * STEP_Y[way] + right * STEP_X[way]
        out.way_floor[way, square] = 0 <= y < GRID_ROWS and 0 <= x < GRID_COLUMNS and is_floor(ram, x, y)


@compiled
def _kind(ram: Ram, slot: int) -> int:
    """0 for what is not there, or does not matter."""
    kind, state = byte(ram, at.TYPE + slot), byte(ram, at.STATE + slot)
    if slot > at.LAST_OBJECT_SLOT:
        return 0 if state == 0 else _BOMB_KIND if state < _FIRST_FLAME else _FLAME_KIND
    if is_drop(ram, slot):
        return _DROP_KIND + state % 13  # which tells the six apart
    if is_enemy(ram, slot):
        is_nowhere = ram[at.UNPLACED + slot] != 0 and not 0 < ram[at.PHASE + slot] < 4
        is_nowhere |= kind == Type.WALLMASTER and not is_active(ram, slot)
        return 0 if is_dying(ram, slot) or is_nowhere else kind
    is_hazard = Type.GUARD_FIRE <= kind <= Type.FIRE or Type.BLADE_TRAP <= kind <= Type.BLADE_TRAP + 1
    return kind if is_hazard or is_shot(ram, slot) else 0


@compiled
def _where(ram: Ram, slot: int) -> int:
    return weak_slot(ram, slot) if slot == at.FIRST_OBJECT_SLOT else slot


@compiled
def _show_every_head(ram: Ram, spare: Ram) -> None:
    """A Gleeok's heads take turns in one slot. In a copy, the others get the slots of its neck, which hold no type."""
    copy_bytes(ram, spare, variable(RAM_SIZE))
    kind, slot = byte(ram, at.TYPE + at.FIRST_OBJECT_SLOT), at.FIRST_OBJECT_SLOT
    for neck in range(kind - Type.FIRST_GLEEOK + 1):
        if not ram[at.GLEEOK_LOST_HEADS] >> neck & 1:
            if slot > at.FIRST_OBJECT_SLOT:  # the first is the one that was left in the shared slot
                x, y = at.GLEEOK_HEADS[neck]
                spare[at.TYPE + slot], spare[at.X + slot], spare[at.Y + slot] = kind, ram[x], ram[y]
                spare[at.PHASE + slot] = spare[at.UNPLACED + slot] = 0
            slot += 1


@compiled
def _next_nearest(ram: Ram, taken: int) -> int:
    best, best_distance = 0, np.inf
    for slot in _SLOTS:
        if not taken >> slot & 1 and _kind(ram, slot):
            x, y = offset(ram, _where(ram, slot))
            if abs(x) + abs(y) < best_distance:
                best, best_distance = slot, abs(x) + abs(y)
    return best


@compiled
def _heading(ram: Ram, slot: int) -> tuple[float, float]:
    bits = byte(ram, at.FACING + slot)
    return float((bits & 1) - (bits >> 1 & 1)), float((bits >> 2 & 1) - (bits >> 3 & 1))


@compiled
def _danger(ram: Ram, motion: Motion, slot: int, way: int, frames: tuple[int, int]) -> float:
    return min(max((24 - gap(ram, motion, slot, way, frames)) / 16, 0), 1)


@compiled
def _object(ram: Ram, motion: Motion, slot: int, index: int, out: Record) -> None:
    """What is the same from every direction."""
    where, state = _where(ram, slot), byte(ram, at.STATE + slot)
    x, y = offset(ram, where)
    out.object_kind[index], out.object_present[index] = _kind(ram, slot) / OBJECT_KINDS, 1
    out.object_nearness[index] = 1 / (1 + max(abs(x), abs(y)) / 32)
    out.object_timer[index] = min(ram[at.TIMER + slot] / 64, 1)
    out.object_state[index, 0] = state / 255
    for bit in range(4):
        out.object_state[index, 1 + bit] = state >> (0, 1, 6, 7)[bit] & 1
    if slot > at.LAST_OBJECT_SLOT:
        return
    out.object_heals[index] = is_drop(ram, slot) and hearts_in_drop(ram, slot) > 0
    out.object_shot[index], out.object_harms[index] = is_shot(ram, slot), is_threat(ram, slot)
    across, down = _heading(ram, slot)
    out.object_aims[index] = x * across + y * down < 0 and abs(x * down - y * across) < 16
    out.object_looms[index] = _danger(ram, motion, where, variable(STANDING), LATER)
    if is_enemy(ram, slot):
        tool = tool_against(ram, slot)
        out.object_active[index], out.object_quarry[index] = is_active(ram, slot), is_quarry(ram, slot)
        out.object_needs_bombs[index], out.object_needs_arrows[index] = tool == Tool.BOMBS, tool == Tool.ARROWS
        out.object_immune[index], out.object_stunned[index] = is_immune(ram, slot), ram[at.STUN + slot] != 0
        out.object_invincible[index] = min(ram[at.INVINCIBLE + where] / 16, 1)
        out.object_hit_points[index] = min(hit_points(ram, slot) / 16, 1)
        out.object_on_grid[index] = 1 - min(abs(np.int8(ram[at.GRID_OFFSET + slot])) / 16, 1)
        out.object_state[index, 5] = ram[at.FLIGHT + slot] == _RESTING


@compiled
def _sighting(ram: Ram, motion: Motion, slot: int, way: int, walks: bool, index: int, out: Record) -> None:
    where = _where(ram, slot)
    x, y = offset(ram, where)
    ahead, aside = _turned(float(x), float(y), way)
    far = max(abs(x), abs(y), 96)
    out.sight_far[index, 0], out.sight_far[index, 1] = ahead / far, aside / far
    out.sight_near[index, 0], out.sight_near[index, 1] = _clipped(ahead / 32), _clipped(aside / 24)
    out.sight_apart[index, 0], out.sight_apart[index, 1] = max(1 - abs(ahead) / 40, 0), max(1 - abs(aside) / 24, 0)
    out.sight_in_line[index] = distance_in_line(ram, where, way) > 0
    if slot > at.LAST_OBJECT_SLOT or is_drop(ram, slot):
        return
    forward, right = _turned(float(motion[where, SPEED_X]), float(motion[where, SPEED_Y]), way)
    out.sight_speed[index, 0], out.sight_speed[index, 1] = np.tanh(forward / 1.5), np.tanh(right / 1.5)
    out.sight_drift[index] = -out.sight_speed[index, 1] * np.sign(aside)  # towards the line that Link looks along
    across, down = _heading(ram, slot)
    out.sight_facing[index, 0], out.sight_facing[index, 1] = _turned(across, down, way)
    heading = way if walks else STANDING
    out.sight_danger[index, 0] = _danger(ram, motion, where, heading, SOON)
    out.sight_danger[index, 1] = _danger(ram, motion, where, heading, LATER)
    out.sight_in_reach[index] = in_sword_reach(ram, motion, where, way)
    out.sight_open[index] = is_enemy(ram, slot) and is_open_from(ram, slot, way)


@compiled
def observe_outlook(ram: Ram, views: Views, env: int, spare: Ram, out: Record) -> None:
    motion, taken = views.motion[env], variable(0)
    _vitals(ram, out)
    for way in range(4):
        _surroundings(ram, views, env, way, out)
    if is_gleeok(ram, variable(at.FIRST_OBJECT_SLOT)):
        _show_every_head(ram, spare)
        ram = spare
    for index in range(OBJECTS):
        slot = _next_nearest(ram, taken)
        if not slot:
            break
        taken |= 1 << slot
        _object(ram, motion, slot, index, out)
        for way in range(4):
            _sighting(ram, motion, slot, way, out.way_walkable[way, 0] > 0, way * OBJECTS + index, out)
