"""Where objects are, measured from Link or from one another. Link is slot 0."""

from data.compiled import compiled, variable
from replay.zelda.actions import DIRECTION_BITS, STEP_X, STEP_Y
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import Ram, byte


@compiled
def tile(ram: Ram, slot: int) -> tuple[int, int]:
    """The column and row. Where Link stands on a point of the walk mask's grid, they are that point's."""
    return byte(ram, at.X + slot) >> 3, (byte(ram, at.Y + slot) - 56) >> 3


@compiled
def facing(ram: Ram) -> int:
    """Link's Direction."""
    side = 0
    for direction in range(4):
        if ram[at.FACING] == DIRECTION_BITS[direction]:
            side = direction
    return side


@compiled
def _offset_from(ram: Ram, slot: int, origin: Ram, origin_slot: int) -> tuple[int, int]:
    return (
        byte(ram, at.X + slot) - byte(origin, at.X + origin_slot),
        byte(ram, at.Y + slot) - byte(origin, at.Y + origin_slot),
    )


@compiled
def offset(ram: Ram, slot: int) -> tuple[int, int]:
    """An object's position less Link's."""
    return _offset_from(ram, slot, ram, variable(0))


@compiled
def is_within(reach: int, ram: Ram, slot: int, origin: Ram, origin_slot: int) -> bool:
    """Whether two objects, each in a snapshot of its own, are no more than so many pixels apart on either axis."""
    x, y = _offset_from(ram, slot, origin, origin_slot)
    return max(abs(x), abs(y)) <= reach


@compiled
def ahead_and_aside(ram: Ram, slot: int, direction: int) -> tuple[int, int]:
    """How far an object lies that way from Link, and how far to either side."""
    x, y = offset(ram, slot)
    return x * STEP_X[direction] + y * STEP_Y[direction], abs(x * STEP_Y[direction] + y * STEP_X[direction])
