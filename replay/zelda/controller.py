"""Turns an action into buttons, frame by frame. It reads memory and never writes it.

An engine plays a step like this, with `pad = np.zeros(PAD_SIZE, np.int32)`:

    frame = 0
    while (buttons := next_buttons(pad, action, frame, memory)) != STEP_OVER:
        run a frame with those buttons
        frame += 1
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from replay.compiled import compiled
from replay.console.engine import Button
from replay.zelda import addresses as at
from replay.zelda.actions import DIRECTION_BITS, Direction, Kind
from replay.zelda.modes import Mode, can_act, has_control

STEP_OVER: Final = -1
MAX_FRAMES: Final = 1000  # the Triforce's fanfare, the longest wait, takes about 700

PAD_SIZE: Final = 6
_PHASE, _START, _POSITION, _PATIENCE, _PRESSES, _INTERRUPTED = range(PAD_SIZE)
_PRESSING, _RELEASED = range(2)

ARROWS: Final = (Button.UP.value, Button.DOWN.value, Button.RIGHT.value, Button.LEFT.value)  # by Direction
_WAIT_FRAMES: Final = 6
_STALL_FRAMES: Final = 3  # a frame that lags ignores the pad, so one still frame proves nothing
_TURN_FRAMES: Final = 8


@compiled
def _walk(pad: NDArray[np.int32], direction: int, frame: int, memory: NDArray[np.uint8]) -> int:
    along = memory[at.Y] if direction <= Direction.S else memory[at.X]
    position = memory[at.X] * 256 + memory[at.Y]
    if frame == 0:
        pad[_START] = along
    pad[_PATIENCE] = _STALL_FRAMES if frame == 0 or position != pad[_POSITION] else pad[_PATIENCE] - 1
    pad[_POSITION] = position
    arrived = along != pad[_START] and memory[at.GRID_OFFSET] == 0
    return 0 if arrived or pad[_PATIENCE] == 0 else ARROWS[direction]


@compiled
def _use(pad: NDArray[np.int32], button: int, direction: int, frame: int, memory: NDArray[np.uint8]) -> int:
    if pad[_PRESSES] == _STALL_FRAMES:
        return 0
    turn = 0 if memory[at.FACING] == DIRECTION_BITS[direction] else ARROWS[direction]
    # Between grid points Link strikes along his old axis, so he must finish turning first.
    if turn and memory[at.GRID_OFFSET] != 0 and frame < _TURN_FRAMES:
        return turn
    pad[_PRESSES] += 1
    return turn | button


@compiled
def next_buttons(pad: NDArray[np.int32], action: int, frame: int, memory: NDArray[np.uint8]) -> int:
    """The buttons for this frame of a step, or STEP_OVER. `pad` is scratch space, which frame 0 clears."""
    if frame == 0:
        pad[:] = 0
    elif frame == MAX_FRAMES or memory[at.MODE] == Mode.DYING:
        return STEP_OVER

    kind, direction = action >> 2, action & 3
    if kind == Kind.WAIT and frame < _WAIT_FRAMES:
        return 0
    if pad[_PHASE] == _PRESSING:
        buttons = 0
        if kind == Kind.MOVE and can_act(memory):
            buttons = _walk(pad, direction, frame, memory)
        elif kind != Kind.WAIT and can_act(memory):
            button = Button.A.value if kind == Kind.SWORD else Button.B.value
            buttons = _use(pad, button, direction, frame, memory)
        if buttons:
            return buttons
        pad[_PHASE] = _RELEASED
        if frame == 0 or kind != Kind.MOVE:  # A and B act on the press, so the next step needs them up
            return 0

    if not has_control(memory):
        pad[_INTERRUPTED] = 1
        return 0
    if pad[_INTERRUPTED]:  # control flickers on for one frame before a cave's text
        pad[_INTERRUPTED] = 0
        return 0
    return STEP_OVER if can_act(memory) else 0
