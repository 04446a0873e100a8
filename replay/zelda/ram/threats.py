"""What can hurt Link soon, and what he can hurt. The guide and the learner's observation both read these."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from replay.zelda.actions import STEP_X, STEP_Y
from replay.zelda.ram import addresses as at
from replay.zelda.ram.geometry import ahead_and_aside, offset
from replay.zelda.ram.state import Ram, Type, byte, is_active, is_projectile

Motion = NDArray[np.float32]
MOTION_SIZE: Final = 5
SPEED_X, SPEED_Y, _LAST_X, _LAST_Y, _LAST_TYPE = range(MOTION_SIZE)

FAR: Final = 64.0  # pixels
STANDING: Final = 4  # in place of a direction
_TOP_SPEED: Final = 4  # pixels a frame; anything faster has jumped
_LINK_SPEED: Final = 1.4
# By direction: the least and greatest X, then Y, of an enemy less Link's, that the sword reaches.
_REACH: Final = ((-14, 8, -25, 5), (-12, 10, -2, 28), (-4, 26, -10, 12), (-26, 4, -10, 12))
_BEAM_WIDTH: Final = 10


@compiled
def track_motion(ram: Ram, motion: Motion, frames: int) -> None:
    """Each object's speed over the last step, in pixels a frame. With no frames, nothing has moved."""
    for slot in range(at.FIRST_OBJECT_SLOT, at.LAST_OBJECT_SLOT + 1):
        x, y, kind = byte(ram, at.X + slot), byte(ram, at.Y + slot), byte(ram, at.TYPE + slot)
        moved_x, moved_y = x - motion[slot, _LAST_X], y - motion[slot, _LAST_Y]
        followed = kind == motion[slot, _LAST_TYPE] and max(abs(moved_x), abs(moved_y)) < _TOP_SPEED * frames
        motion[slot, SPEED_X] = moved_x / frames if followed else 0
        motion[slot, SPEED_Y] = moved_y / frames if followed else 0
        motion[slot, _LAST_X], motion[slot, _LAST_Y], motion[slot, _LAST_TYPE] = x, y, kind


@compiled
def is_shot(ram: Ram, slot: int) -> bool:
    """A projectile that is still in flight."""
    return is_projectile(ram, slot) and ram[at.STATE + slot] >> 4 != 3


@compiled
def is_threat(ram: Ram, slot: int) -> bool:
    return is_active(ram, slot) or is_shot(ram, slot) or ram[at.TYPE + slot] == Type.BLADE_TRAP


@compiled
def gap(ram: Ram, motion: Motion, slot: int, direction: int, frames: tuple[int, int]) -> float:
    """How near an object comes between two frames, if it keeps its speed and Link walks that way. Under 9 touches."""
    x, y = offset(ram, slot)
    speed_x, speed_y = float(motion[slot, SPEED_X]), float(motion[slot, SPEED_Y])
    if direction != STANDING:
        speed_x, speed_y = speed_x - _LINK_SPEED * STEP_X[direction], speed_y - _LINK_SPEED * STEP_Y[direction]
    nearest = FAR
    for frame in range(frames[0], frames[1] + 1, 3):
        nearest = min(nearest, max(abs(x + speed_x * frame), abs(y + speed_y * frame)))
    return nearest


@compiled
def in_sword_reach(ram: Ram, motion: Motion, slot: int, direction: int) -> bool:
    """Whether a swing that way would meet the object, once the blade is out."""
    x, y = offset(ram, slot)
    left, right, top, bottom = _REACH[direction]
    return left <= x + 6 * motion[slot, SPEED_X] <= right and top <= y + 6 * motion[slot, SPEED_Y] <= bottom


@compiled
def distance_in_line(ram: Ram, slot: int, direction: int) -> int:
    """How far ahead the object is, if it lies where a beam would fly. Otherwise 0."""
    ahead, aside = ahead_and_aside(ram, slot, direction)
    return ahead if ahead > 0 and aside <= _BEAM_WIDTH else 0
