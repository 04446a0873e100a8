"""The game's modes, and when the player is in charge."""

from enum import IntEnum
from typing import Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from replay.zelda.ram import addresses as at

_HALTED: Final = 0x40


class Mode(IntEnum):
    LOADING = 2
    CURTAIN = 3
    ENTERING = 4
    PLAY = 5
    CELLAR = 9
    CAVE = 0x0B
    SHORTCUT_CAVE = 0x0C
    DYING = 0x11
    ENDING = 0x13


@compiled
def has_control(ram: NDArray[np.uint8]) -> bool:
    """No scroll, text, menu or cut-scene is running."""
    mode = ram[at.MODE]
    playing = mode == Mode.PLAY or mode == Mode.CELLAR or Mode.CAVE <= mode <= Mode.SHORTCUT_CAVE
    held = ram[at.PAUSED] | ram[at.ITEM_MENU] | ram[at.WHISTLE_TIMER] | ram[at.ROOM_LIGHTING]
    # With no item the timer stands still: after Ganon's entrance, and for bombs, which are item 0.
    lifting = ram[at.ITEM_LIFT_TIMER] != 0 and ram[at.ITEM_LIFTED] != 0
    return playing and ram[at.MODE_RUNNING] == 1 and (ram[at.STATE] & _HALTED) == 0 and held == 0 and not lifting


@compiled
def menu_is_ready(ram: NDArray[np.uint8]) -> bool:
    """The item menu has slid in, and takes input."""
    return ram[at.ITEM_MENU] == (7 if ram[at.LEVEL] else 8)


@compiled
def can_act(ram: NDArray[np.uint8]) -> bool:
    """Link would obey a button now."""
    return has_control(ram) and ram[at.STATE] == 0 and ram[at.KNOCKBACK] == 0
