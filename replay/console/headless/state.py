"""How a console and its cartridge lie in memory. Time is counted in the picture's dots since the frame began."""

from enum import IntEnum
from typing import Final

import numpy as np

from replay.console.engine import CARTRIDGE_RAM, MEMORY_SIZE

CYCLE: Final = 3  # dots
ROM: Final = 0x8000
BANK_SIZE: Final = 0x4000
MOST_BANKS: Final = 16
# A location is an address together with the bank that it shows: `console.windows[address >> 14] + address`.
BANK_STRIDE: Final = 2 * BANK_SIZE
LOCATIONS: Final = ROM + MOST_BANKS * BANK_STRIDE


class Flow(IntEnum):
    """Where an instruction leaves the processor."""

    NEXT = 0
    BRANCHED = 1
    ELSEWHERE = 2  # it jumped, or the clock, the banks or the code may have changed under it


# What stays in the host's own registers while code runs.
REGISTERS: Final = [
    ("budget", "i8"),  # dots left until the console's deadline
    ("pc", "u2"),
    ("result", "u2"),  # Z is set if the low byte is zero, and N if bit 7 or 8 is set
    ("a", "u1"),
    ("x", "u1"),
    ("y", "u1"),
    ("carry", "u1"),
    ("s", "u1"),
    ("history", "u2"),  # a byte for each of the last two instructions: its basic cycles, then any extra ones
]
CPU: Final = np.dtype([*REGISTERS, ("flow", "u1"), ("history_before", "u2"), ("budget_before", "i8")], align=True)

_CHIPS: Final = [
    ("clock", "i8"),
    ("deadline", "i8"),  # no instruction starts at or after it
    ("began", "i8"),  # when the instruction that is touching a chip started
    ("looks_at", "i8"),  # when the sample channel looks at the clock during that instruction
    ("stall", "i8"),  # how long that instruction has waited for a sample's byte
    ("windows", "u4", 4),
    ("powered", "u1"),
    ("paused", "u1"),  # the program counter is where a deadline left it
    ("overflow", "u1"),
    ("masks", "u1"),  # the I and D flags
    ("nmi", "u1"),
    ("irq_sources", "u1"),
    ("fault", "u1"),
    ("fault_detail", "u2"),
    ("fault_pc", "u2"),
    # The pads.
    ("buttons", "u1"),
    ("strobe", "u1"),
    ("buttons_read", "u1", 2),
    # The mapper.
    ("mapper", "u1", 4),
    ("shift", "u1"),
    ("shifted", "u1"),
    # The sample channel.
    ("next_bit_at", "i8"),
    ("bits_played", "i8"),
    ("sample_left", "i8"),
    ("sample_format", "u1"),
    ("sample_length", "u1"),
    ("buffered", "u1"),
    ("stepping", "u1"),  # the channel has been brought up to date, and the next instruction must run alone
    ("played_ahead", "u1"),  # the channel already allows for the instruction that is running
    # The picture chip.
    ("drawn_to", "i8"),
    ("line", "i8"),
    ("phase", "i8"),
    ("tiles", "i8"),
    ("warming_up", "u1"),
    ("odd_frame", "u1"),
    ("control", "u1"),
    ("shown", "u1"),
    ("status", "u1"),
    ("latch", "u1"),
    ("second_write", "u1"),
    ("read_buffer", "u1"),
    ("fine_x", "u1"),
    ("stepped_down", "u1"),
    ("address", "u2"),
    ("scroll", "u2"),
    ("sprite_address", "u1"),
    ("next_sprite_row", "u1"),
    ("sprite_row", "u1"),  # the solid pixels of sprite 0 on this line
    ("sprite_x", "u1"),
    ("pixels", "u2"),
    ("solid", "u1", 34),  # the solid pixels that came out as each of this line's tiles went in
    ("sprites", "u1", 0x100),
    ("sprite_tops", "u1", 64),  # scratch
    ("names", "u1", 0x800),
    ("patterns", "u1", 0x2000),
    # Only a picture reads these.
    ("palette", "u1", 0x20),
    ("top_scroll", "u2"),  # as the frame began
    ("top_fine_x", "u1"),
    ("split_line", "u1"),  # the first after the game last changed the scroll in the middle of the frame
]
# The chips' state fills addresses that hold no RAM, so a console is one row of an engine's `memory`.
_USED: Final = [("ram", "u1", 0x800), ("mirrors", "u1", 0x1800), ("cpu", "u1", CPU.itemsize), *_CHIPS]
_SPARE: Final = CARTRIDGE_RAM - np.dtype(_USED, align=True).itemsize
CONSOLE: Final = np.dtype(
    [*_USED, ("end", "i8", _SPARE // 8), ("cartridge_ram", "u1", MEMORY_SIZE - CARTRIDGE_RAM)], align=True
)
SAVED_REGISTERS: Final = np.dtype(_USED[:2]).itemsize

# Shared by every console that runs the same game. Nothing here but `rom` bears on a result.
CARTRIDGE: Final = np.dtype(
    [
        ("banks", "i8"),
        # Addresses of machine code.
        ("run_frame", "i8"),
        ("resume", "i8"),
        ("interpret", "i8"),
        ("touch", "i8"),
        # By location.
        ("code", "i8", LOCATIONS),  # the machine code that carries on from here
        ("rom", "u1", LOCATIONS),
        ("seen", "u4", LOCATIONS),  # the instruction that the interpreter last met here, if any
        ("heat", "u4", LOCATIONS),  # how many instructions it ran after starting here
    ],
    align=True,
)
