"""What Link has found: the measure of progress where there is no route."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import ITEMS, PLACES, Ram, item_value
from replay.zelda.world.rooms import DOORS_OPENED, ITEM_TAKEN, ROOMS, SECRET_OPENED

_LASTING: Final = np.array([index for index, item in enumerate(ITEMS) if item not in ("rupees", "bombs", "keys")])
_BITS_SET: Final = np.array([value.bit_count() for value in range(256)], np.uint8)


@compiled
def count_dungeon_marks(ram: Ram) -> int:
    marks = 0
    for room in range(ROOMS):
        marks += _BITS_SET[ram[at.LEVELS_1_TO_6_ROOM_FLAGS + room] & (ITEM_TAKEN | DOORS_OPENED)]
        marks += _BITS_SET[ram[at.LEVELS_7_TO_9_ROOM_FLAGS + room] & (ITEM_TAKEN | DOORS_OPENED)]
    return marks


@compiled
def count_marks(ram: Ram) -> int:
    """What Link has left on the world: items taken, doors and secrets opened, and what he holds for good."""
    marks = count_dungeon_marks(ram)
    for room in range(ROOMS):
        marks += _BITS_SET[ram[at.OVERWORLD_ROOM_FLAGS + room] & (ITEM_TAKEN | SECRET_OPENED)]
    for item in _LASTING:
        marks += item_value(ram, item)
    return marks


@compiled
def visit(places: NDArray[np.uint8], place: int) -> bool:
    """Set a place's bit, and say whether it was set already."""
    index, bit = place % PLACES >> 3, 1 << (place & 7)
    marked = (places[index] & bit) != 0
    places[index] |= bit
    return marked


@compiled
def discover(ram: Ram, places: NDArray[np.uint8], status: Any) -> None:
    """A new place is one find, and a step that leaves new marks is another."""
    marks = count_marks(ram)
    finds = (not visit(places, status["place"])) + (marks > status["marks"])
    status["marks"] = max(marks, status["marks"])
    if finds and status["step"]:
        status["found"] += finds
        status["idle_steps"] = 0
