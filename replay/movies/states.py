"""Edits stable-retro's save states, for what its API cannot do. A state is sections of named fields."""

import struct
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

State = NDArray[np.uint8]

_HEADER_SIZE = 16
_SECTION = struct.Struct("<BI")  # kind, size
_FIELD = struct.Struct("<4sI")  # name, size
_RESET_REQUEST = 0x20
_TICKS_PER_FRAME = 262 * 341 * 16
_WARM_UP_FRAMES = 2


def _spans(state: State) -> Iterator[tuple[str, slice]]:
    position = _HEADER_SIZE
    while position < len(state):
        end = position + _SECTION.size + _SECTION.unpack_from(state.data, position)[1]
        position += _SECTION.size
        while position < end:
            name, size = _FIELD.unpack_from(state.data, position)
            position += _FIELD.size + size
            yield name.rstrip(b"\0").decode("latin-1"), slice(position - size, position)


def fields(state: State) -> dict[str, State]:
    """Views of a state's fields."""
    return {name: state[span] for name, span in _spans(state)}


def same_layout(state: State, model: State) -> bool:
    """Whether a state from a file has the fields of a good one. The emulator loads anything without a word."""
    if len(state) != len(model):
        return False
    framing = state != model
    framing[:_HEADER_SIZE] = False  # it holds the emulator's version
    for _, span in _spans(model):
        framing[span] = False
    return not framing.any()


def after_reset(state: State) -> State:
    """The state with the console's reset button pressed."""
    state = state.copy()
    field = fields(state)
    field["IQLB"].view("<u4")[0] = _RESET_REQUEST
    field["DEAD"][0] = _WARM_UP_FRAMES
    for name in ("PPUR", "KOOK", "PSPL", "XOFF", "VTGL", "RADD", "TADD", "VBUF", "PGEN", "ENCH", "5SIZ", "IQFM"):
        field[name][:] = 0
    return state


def one_frame_before(state: State) -> State:
    """A state whose next frame does nothing but arrive at this one.

    stable-retro runs a frame between loading a movie's state and its first buttons. In this state the picture chip
    sleeps for that frame, and the processor is a frame's worth of cycles in debt.
    """
    state = state.copy()
    field = fields(state)
    field["DEAD"][0] += 1
    field["ICou"].view("<i4")[0] -= _TICKS_PER_FRAME
    return state
