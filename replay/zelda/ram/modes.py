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


@compiled
def has_control(ram: NDArray[np.uint8]) -> bool:
    """No scroll, text, menu or cut-scene is running."""
    mode = ram[at.MODE]
    playing = mode == Mode.PLAY or mode == Mode.CELLAR or Mode.CAVE <= mode <= Mode.SHORTCUT_CAVE
    held = ram[at.PAUSED] | ram[at.ITEM_MENU] | ram[at.WHISTLE_TIMER] | ram[at.ITEM_LIFT_TIMER] | ram[at.ROOM_LIGHTING]
    return playing and ram[at.MODE_RUNNING] == 1 and (ram[at.STATE] & _HALTED) == 0 and held == 0


@compiled
def can_act(ram: NDArray[np.uint8]) -> bool:
    """Link would obey a button now."""
    return has_control(ram) and ram[at.STATE] == 0 and ram[at.KNOCKBACK] == 0
