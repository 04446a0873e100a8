"""The pad, and the terms on which a game's controller holds it. Consoles and games share this and nothing else."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, Final

STEP_OVER: Final = -1
FRAMES_PER_SECOND: Final = 60.0988
MAX_FRAMES: Final = 1500  # of a step. A Triforce that refills 16 hearts takes about 1,300
SCRATCH_SIZE: Final = 16  # 32-bit numbers that a controller keeps during a step
MEMORY_SIZE: Final = 0x8000  # it sees a console's memory by CPU address

# (scratch, action, frame of the step, memory) -> that frame's buttons, or STEP_OVER
CONTROLLER_SIGNATURE: Final = "int64(voidptr, int64, int64, voidptr)"
# Gives a `callback` of that signature. It is a module's function, so that a child process can find it by name.
Controller = Callable[[], Any]


class Button(IntEnum):
    """The bits of a frame's button byte, in the order that the pad reports them."""

    A = 1
    B = 2
    SELECT = 4
    START = 8
    UP = 16
    DOWN = 32
    LEFT = 64
    RIGHT = 128
