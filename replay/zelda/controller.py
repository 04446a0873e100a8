"""Turns an action into buttons, frame by frame. It reads memory and never writes it."""

from functools import cache
from typing import Any, Final

import numba
import numpy as np
from numpy.typing import NDArray

from data.compiled import callback, compiled
from replay.pad import CONTROLLER_SIGNATURE, MAX_FRAMES, MEMORY_SIZE, SCRATCH_SIZE, STEP_OVER, Button
from replay.zelda.actions import DIRECTION_BITS, NO_TOOL, Direction, Kind, direction_of, kind_of, tool_of
from replay.zelda.ram import addresses as at
from replay.zelda.ram.inventory import MENU_SLOTS
from replay.zelda.ram.modes import Mode, can_act, has_control, menu_is_ready

_PHASE, _START, _POSITION, _PATIENCE, _PRESSES, _INTERRUPTED, _BEGAN = range(7)  # in the scratch space
_PRESSING, _RELEASED, _OPENING_MENU, _IN_MENU = range(4)

ARROWS: Final = (Button.UP.value, Button.DOWN.value, Button.RIGHT.value, Button.LEFT.value)  # by Direction
_WAIT_FRAMES: Final = 6
_STALL_FRAMES: Final = 3  # a frame that lags ignores the pad, so one still frame proves nothing
_TURN_FRAMES: Final = 8
_MOST_MENU_PRESSES: Final = 24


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
    # A tool goes the way that Link faced before, and so does the sword between grid points. He must turn first.
    if turn and (button == Button.B or memory[at.GRID_OFFSET] != 0) and frame < _TURN_FRAMES:
        return turn
    pad[_PRESSES] += 1
    return turn | button


@compiled
def _work_menu(pad: NDArray[np.int32], slot: int, frame: int, memory: NDArray[np.uint8]) -> int:
    """Opens the menu, moves to a slot and closes it. Buttons act on the press, so every other frame has none."""
    is_open, selected = memory[at.ITEM_MENU] != 0, memory[at.SELECTED_ITEM]
    if is_open:
        pad[_PHASE] = _IN_MENU
    elif pad[_PHASE] == _IN_MENU:
        pad[_PHASE], pad[_PRESSES], pad[_BEGAN] = _PRESSING, 0, frame
        return 0
    elif not has_control(memory) or pad[_PRESSES] == _STALL_FRAMES:
        pad[_PHASE] = _RELEASED
        return 0
    if frame % 2 or (is_open and not menu_is_ready(memory)):
        return 0
    pad[_PRESSES] += 1
    if not is_open or selected == slot or pad[_PRESSES] > _MOST_MENU_PRESSES:
        return Button.START.value
    return Button.RIGHT.value if selected < slot else Button.LEFT.value


@compiled
def next_buttons(pad: NDArray[np.int32], action: int, frame: int, memory: NDArray[np.uint8]) -> int:
    """The buttons for this frame of a step, or STEP_OVER. `pad` is scratch space, which frame 0 clears."""
    if frame == 0:
        pad[:] = 0
        if tool_of(action) != NO_TOOL and memory[at.SELECTED_ITEM] != MENU_SLOTS[tool_of(action)]:
            pad[_PHASE] = _OPENING_MENU
    elif frame == MAX_FRAMES or memory[at.MODE] == Mode.DYING or memory[at.MODE] == Mode.ENDING:
        return STEP_OVER
    if pad[_PHASE] >= _OPENING_MENU:
        return _work_menu(pad, MENU_SLOTS[tool_of(action)], frame, memory)

    kind, direction = kind_of(action), direction_of(action)
    if kind == Kind.WAIT and frame < _WAIT_FRAMES:
        return 0
    if pad[_PHASE] == _PRESSING:
        buttons = 0
        if kind == Kind.MOVE and can_act(memory):
            buttons = _walk(pad, direction, frame, memory)
        elif kind != Kind.WAIT and can_act(memory):
            button = Button.A.value if kind == Kind.SWORD else Button.B.value
            buttons = _use(pad, button, direction, frame - pad[_BEGAN], memory)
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


def _by_address(scratch: Any, action: int, frame: int, memory: Any) -> int:
    pad = numba.carray(scratch, SCRATCH_SIZE, np.int32)
    return next_buttons(pad, action, frame, numba.carray(memory, MEMORY_SIZE, np.uint8))


@cache
def controller() -> Any:
    """The `Controller` that engines play steps with."""
    return callback(_by_address, CONTROLLER_SIGNATURE)
