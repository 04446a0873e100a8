"""What a step's two snapshots tell about the fight: who was hurt, by what, and who is close."""

import hashlib
import math
from typing import Final

import numpy as np

from data.compiled import compiled, inlined, variable
from replay.zelda.actions import Kind, Tool
from replay.zelda.events.facts import Step, Weapon
from replay.zelda.ram import addresses as at
from replay.zelda.ram.bosses import hit_points, is_dodongo, is_gleeok, tool_against, weak_slot
from replay.zelda.ram.geometry import ahead_and_aside, facing, is_within, offset, tile
from replay.zelda.ram.state import (
    BEAM_BURSTING,
    BEAM_FLYING,
    Ram,
    Type,
    beam_ready,
    byte,
    is_active,
    is_drop,
    is_dying,
    is_enemy,
    is_projectile,
)

_FIRST: Final = at.FIRST_OBJECT_SLOT
_END: Final = at.LAST_OBJECT_SLOT + 1

# A number for each type of enemy in each condition: its hit points, or one of these. Eleven add up within 32 bits.
_DYING, _APPEARING = 16, 17
_PRESENCE: Final = np.frombuffer(hashlib.shake_128().digest(256 * 18 * 4), "<u4").reshape(256, 18).astype("i4") >> 5

_BOMB_FUSE: Final = 0x12
_BOMB_BLAST: Final = 0x13
_BOMB_SMOKE: Final = 0x14
_BOMB_DAMAGE: Final = 4
_ROD_SHOT = _FOOD = 0x80  # the states in which they have the beam's slot and the boomerang's
# These only ever vanish or split.
_NEVER_HURT: Final = np.isin(np.arange(256), [Type.LOOSE_HEAD, Type.DIGDOGGER, Type.LONE_DIGDOGGER])

# In pixels, with room for what an enemy moves within a step.
_BLAST_REACH: Final = 32
_BURST_REACH: Final = 16
_BLADE_REACH: Final = 28
_BLADE_WIDTH: Final = 16
_SHIELD_REACH: Final = 32
_WALLMASTER_REACH: Final = 30


@compiled
def _tiles_exposed(ram: Ram, slot: int) -> int:
    """A bit for each of Link's four tiles that lies beside this enemy."""
    link_x, link_y = tile(ram, variable(0))
    x, y = tile(ram, slot)
    x, y = link_x - x, link_y - y
    far = 2 if ram[at.TYPE + slot] == Type.AQUAMENTUS else 1
    row = (-1 <= x <= far) + 2 * (-1 <= x + 1 <= far)
    return row * (-1 <= y <= far) + 4 * row * (-1 <= y + 1 <= far)


@compiled
def _count_tiles(bits: int) -> int:
    return (bits & 1) + (bits >> 1 & 1) + (bits >> 2 & 1) + (bits >> 3)


@compiled
def _presence(ram: Ram, slot: int) -> int:
    """Scrambled, so that in a sum over the slots one enemy's wound cannot cancel another's recovery."""
    if not is_enemy(ram, slot):
        return 1 if is_drop(ram, slot) else 0
    condition = hit_points(ram, slot) & 15
    if is_dying(ram, slot):
        condition = _DYING
    elif ram[at.UNPLACED + slot]:
        condition = _APPEARING
    return _PRESENCE[byte(ram, at.TYPE + slot), condition]


@inlined
def observe_enemies(before: Ram, after: Ram, step: Step) -> None:
    heading = facing(after)
    nearest = nearest_ahead = math.inf
    exposed_before = exposed = active_change = 0
    for slot in range(_FIRST, _END):
        if before[at.TYPE + slot] | after[at.TYPE + slot] == 0:
            continue
        step.enemies_before += is_enemy(before, slot)
        step.enemies += is_enemy(after, slot)
        step.population_before += _presence(before, slot)
        step.population += _presence(after, slot)
        step.wallmasters |= after[at.TYPE + slot] == Type.WALLMASTER
        was_active = is_active(before, slot)
        if was_active:
            active_change -= 1
            exposed_before |= _tiles_exposed(before, slot)
        if is_active(after, slot):
            active_change += 1
            if was_active:
                exposed |= _tiles_exposed(after, slot)
            x, y = offset(after, weak_slot(after, slot))
            ahead, aside = ahead_and_aside(after, weak_slot(after, slot), heading)
            nearest = min(nearest, x * x + y * y)
            if ahead > aside:
                nearest_ahead = min(nearest_ahead, x * x + y * y)
    step.nearest_enemy, step.nearest_ahead = math.sqrt(nearest), math.sqrt(nearest_ahead)
    step.exposure_change = _count_tiles(exposed) - _count_tiles(exposed_before)
    step.same_enemies = active_change == 0
    step.beam_ready = beam_ready(before)

    step.blocking = (after[at.SOUND_EFFECT] & 1) != 0
    if step.blocking and (before[at.SOUND_EFFECT] & 1) == 0:
        # An enemy that parries makes the same sound. A blocked fireball has gone, so look before the step too.
        for slot in range(_FIRST, _END):
            step.blocked |= is_projectile(after, slot) and is_within(
                variable(_SHIELD_REACH), after, slot, after, variable(0)
            )
            step.blocked |= is_projectile(before, slot) and is_within(
                variable(_SHIELD_REACH), before, slot, after, variable(0)
            )


@compiled
def _item_struck(before: Ram, after: Ram, slot: int, step: Step) -> bool:
    """Whether a tool other than a bomb was at the enemy."""
    for tool_slot in (at.BEAM_SLOT, at.BOOMERANG_SLOT, at.FIRST_BOMB_SLOT, at.SECOND_BOMB_SLOT, at.ARROW_SLOT):
        for ram in (before, after):
            state = ram[at.STATE + tool_slot]
            if tool_slot == at.BEAM_SLOT:
                is_out = state >= _ROD_SHOT
            elif tool_slot == at.BOOMERANG_SLOT:
                is_out = 0 < state < _FOOD
            else:
                is_out = state > (0 if tool_slot == at.ARROW_SLOT else _BOMB_SMOKE)
            if is_out and is_within(variable(_BLAST_REACH), before, slot, ram, tool_slot):
                return True
    return step.kind == Kind.ITEM and before[at.STATE + at.BEAM_SLOT] != BEAM_FLYING


@compiled
def _weapon(before: Ram, after: Ram, body: int, step: Step) -> int:
    """The weapon slots tell what could have hurt this enemy, and its position and wound which of those did."""
    slot, needed = weak_slot(before, body), tool_against(before, body)
    if needed == Tool.ARROWS or (needed == Tool.BOMBS and step.kind != Kind.SWORD):
        return Weapon.ITEM.value if needed == Tool.ARROWS else Weapon.BOMB.value
    ahead, aside = ahead_and_aside(before, slot, step.direction)
    by_blade = step.kind == Kind.SWORD and -4 <= ahead <= _BLADE_REACH and aside <= _BLADE_WIDTH
    had = hit_points(before, body)
    wound = had - (byte(after, at.HIT_POINTS + slot) >> 4)  # an overkill leaves none
    if (wound == _BOMB_DAMAGE or (wound <= 0 and (had > 0 or not by_blade))) and not is_gleeok(before, body):
        for bomb in (at.FIRST_BOMB_SLOT, at.SECOND_BOMB_SLOT):
            was, now = before[at.STATE + bomb], after[at.STATE + bomb]
            blast = was == _BOMB_BLAST or now == _BOMB_BLAST or (was == _BOMB_FUSE and now == _BOMB_SMOKE)
            if blast and is_within(variable(_BLAST_REACH), before, slot, after, bomb):
                return Weapon.BOMB.value
    was, now = before[at.STATE + at.BEAM_SLOT], after[at.STATE + at.BEAM_SLOT]
    if was == BEAM_FLYING and now != BEAM_FLYING:  # it may have burst on a wall while the blade hit
        burst_on_it = not by_blade or is_within(variable(_BURST_REACH), before, slot, after, variable(at.BEAM_SLOT))
        return Weapon.BEAM.value if burst_on_it else Weapon.SWORD.value
    if not by_blade and _item_struck(before, after, slot, step):
        return Weapon.ITEM.value
    # A beam that bursts within the swing that fired it takes the credit from the blade.
    return Weapon.BEAM.value if step.beam_ready and now == BEAM_BURSTING else Weapon.SWORD.value


@inlined
def _wound(before: Ram, after: Ram, slot: int) -> int:
    """The hit points that an enemy has lost, if it is still in its slot."""
    if is_dodongo(before, slot):  # it has none to speak of, and dies of its second bomb
        return int(byte(after, at.BOMBS_SWALLOWED + slot) > byte(before, at.BOMBS_SWALLOWED + slot))
    return 0 if after[at.UNPLACED + slot] else hit_points(before, slot) - hit_points(after, slot)


@inlined
def observe_hits(before: Ram, after: Ram, step: Step) -> None:
    """Both snapshots must be of one room."""
    # In a long step an enemy can die and be gone. The room's count of kills tells that from one that merely vanished.
    unseen_kills = byte(after, at.ROOM_KILLS) - byte(before, at.ROOM_KILLS)
    if unseen_kills > 0:
        for slot in range(_FIRST, _END):
            unseen_kills -= is_enemy(before, slot) and is_dying(before, slot) and not is_dying(after, slot)
    for slot in range(_FIRST, _END):
        was, now = before[at.TYPE + slot], after[at.TYPE + slot]
        if not is_enemy(before, slot) or is_dying(before, slot) or _NEVER_HURT[was]:
            continue
        removed = 0
        if now == was:
            killed = is_dying(after, slot) or not is_enemy(after, slot)
            removed = _wound(before, after, slot)
        elif now == Type.DEAD_SEGMENT:
            killed = True
        else:
            splits = was == Type.ZOL or was == Type.VIRE
            killed = now == Type.DROP or (now == 0 and unseen_kills > 0 and was != Type.ZORA and not splits)
            unseen_kills -= killed
            if splits and before[at.STATE + slot] == 0:  # it was whole, and has split
                removed = 1
        if killed:  # Keese and Gels have no hit points, nor has Ganon by then
            removed = max(hit_points(before, slot), 1)
        if removed > 0:
            weapon = _weapon(before, after, slot, step)
            step.hit = True
            step.hits[weapon] += 1
            step.hit_points[weapon] += removed
            step.kills[weapon] += killed
            x, y = offset(after, slot)
            step.hit_near_wallmaster |= was == Type.WALLMASTER and x * x + y * y < _WALLMASTER_REACH**2
