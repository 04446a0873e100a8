"""What the engine refuses to guess at."""

from enum import IntEnum

from data.errors import InputError


class Fault(IntEnum):
    NONE = 0
    OPCODE = 1
    READ = 2
    WRITE = 3
    MODIFY = 4
    FETCH = 5
    IRQ = 6
    PAD = 7
    PALETTE = 8
    SPRITE_ADDRESS = 9
    RAM_OFF = 10
    STRAY_READ = 11


_DEEDS = {
    Fault.OPCODE: "runs the unofficial opcode ${:02X}",
    Fault.READ: "reads ${:04X}",
    Fault.WRITE: "writes to ${:04X}",
    Fault.MODIFY: "modifies ${:04X} in place",
    Fault.FETCH: "fetches code, a pointer or sprites from ${:04X}",
    Fault.IRQ: "allows an IRQ",
    Fault.PAD: "reads ${:04X} past the pad's eighth button",
    Fault.STRAY_READ: "reads the pad at ${:04X} in passing, on the way to an indexed address",
    Fault.PALETTE: "reads the palette through ${:04X}",
    Fault.SPRITE_ADDRESS: "sets ${:04X} to a sprite address other than 0",
    Fault.RAM_OFF: "turns off cartridge RAM through ${:04X}",
}


class UnmodelledError(InputError):
    """The game did something that the headless engine does not model."""


def unmodelled(fault: int, detail: int, pc: int) -> UnmodelledError:
    return UnmodelledError(
        f"Near ${pc:04X} the game {_DEEDS[Fault(fault)].format(detail)}, which the headless engine does not model. "
        "Use --engine retro."
    )
