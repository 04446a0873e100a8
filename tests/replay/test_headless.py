"""The headless engine's chips, batches and refusals, on small programs written as machine code."""

import subprocess
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

from data.errors import InputError
from replay.console.engine import Button
from replay.console.headless import HeadlessEngine, UnmodelledError
from replay.console.retro import RetroEngine

ONE_FRAME = np.zeros(1, np.uint8)
START, HANDLER = 0xC000, 0xFF00
# Count NMIs at $10, and log in page 4 the address that each one interrupted.
LOGS_NMI = "48 8A 48 BA BD0401 A610 9D0004 E610 68 AA 68 40"
LOG_A = "A411 990003 E611"


def cartridge(code, banks=4):
    """The code starts in the last bank, and ends in a jump to itself. Each bank begins with its own number."""
    code = bytes.fromhex(code)
    image = bytearray(b"".join(bytes([bank]).ljust(0x4000, b"\0") for bank in range(banks)))
    pieces = {
        START: code + b"\x4c" + (START + len(code)).to_bytes(2, "little"),
        HANDLER: bytes.fromhex(LOGS_NMI),
        0xFFFA: bytes.fromhex("00FF 00C0 00FF"),
    }
    for address, piece in pieces.items():
        offset = len(image) - 0x10000 + address
        image[offset : offset + len(piece)] = piece
    return b"NES\x1a" + bytes([banks, 0, 0x12]).ljust(12, b"\0") + bytes(image)


def store(address, *values):
    return "".join(f"A9{value:02X} 8D{address & 255:02X}{address >> 8:02X} " for value in values)


def set_mapper(address, value):
    return store(address, *(value >> bit & 1 for bit in range(5)))


def restless_program(seed):
    """A loop that prods every modelled chip at random moments, and logs what it reads."""
    random = np.random.default_rng(seed)

    def pick(limit):
        return int(random.integers(limit))

    deeds = [
        lambda: f"A2{pick(256):02X} CA D0FD",  # dawdle
        lambda: f"A2{pick(256):02X} BD80C0 CA D0FA",  # dawdle across pages
        lambda: "AD0220" + LOG_A,
        lambda: "A240 AD0220 6512 8512 CA D0F6",  # sum the status flags for a while
        lambda: "AD0220 2940 D0F9",  # wait for the sprite flag to clear
        lambda: store(0x2000, 0x80 * (pick(4) > 0) | pick(0x40)),
        lambda: store(0x2001, [0x1E, 0x1E, 0x18, 0x1A, 0x10, 0x08, 0][pick(7)]),
        lambda: store(0x2005, pick(256), pick(256)),
        lambda: store(0x2001, 0) + store(0x2006, pick(0x30), pick(256)) + "AD0720 AD0720" + LOG_A + store(0x2001, 0x1E),
        lambda: store(0x2006, pick(0x30), pick(256)),
        lambda: store(0x0200, pick(240)) + store(0x0200 + pick(4), pick(256)) + store(0x4014, 2),
        lambda: store(0x4010, 0x40 * pick(2) | 8 + pick(8)) + store(0x4013, pick(8)) + store(0x4015, 0x0F, 0x1F),
        lambda: store(0x4015, 0x1F),
        lambda: store(0x4016, 1, 0) + "AD1640 0A 4D1640 0A 4D1740" + LOG_A,
        lambda: set_mapper(0xE000, pick(4)) + "AD0080" + LOG_A,
        lambda: set_mapper(0x8000, 0x0C | pick(4)),
    ]
    # Wait for the PPU, then fill its memory and the sprites with sparse noise.
    setup = "AD0220 10FB AD0220 10FB" + set_mapper(0x8000, 0x0E) + store(0x2006, 0, 0)
    setup += "A030 A200 8A 6512 2A 8512 2991 8D0720 E8 D0F2 88 D0ED"
    setup += f"8A 6512 2A 8512 09{0x18 * pick(2):02X} 9D0002 E8 D0F2"
    again = START + len(bytes.fromhex(setup))
    return setup + "".join(deeds[pick(len(deeds))]() for _ in range(90)) + f"4C{again & 255:02X}{again >> 8:02X}"


def ram_after_each(engine, buttons):
    frames = []
    with closing(engine):
        for held in buttons:
            engine.press(0, np.array([held], np.uint8))
            frames.append(engine.memory[0, :0x800].copy())
    return np.array(frames)


# The seeds after the first meet fine points of when sprite 0 hits.
@pytest.mark.parametrize(("seed", "translates"), [(0, True), *((seed, False) for seed in (2, 13, 22, 25, 187))])
def test_the_chips_keep_time_with_stable_retro(seed, translates):
    rom, buttons = cartridge(restless_program(seed)), np.random.default_rng(seed).integers(0, 16, 200)
    expected = ram_after_each(RetroEngine(rom, 1), buttons)
    assert len(np.unique(expected[:, 0x10])) > 20, "the program should meet many NMIs"
    if translates:
        engine = HeadlessEngine(rom, 1)
        engine.press(0, buttons[:30].astype(np.uint8))
        engine.translate()
    np.testing.assert_array_equal(ram_after_each(HeadlessEngine(rom, 1, translates), buttons), expected)


def test_translated_code_in_ram_notices_that_it_has_changed():
    # Once $00 is not $FF, call $6000 and then idle.
    rom = cartridge("A500 C9FF F0FA 200060")

    def result_of(routine):
        engine = HeadlessEngine(rom, 1)
        engine.memory[0, 0x6000 : 0x6000 + len(routine)] = list(routine)
        engine.memory[0, 0] = 0
        engine.press(0, ONE_FRAME)
        engine.translate()
        return engine.memory[0, 1]

    # Store the first operand over the second, and the second in $01.
    for value in (7, 7, 7, 9):
        assert result_of(bytes.fromhex(f"A9{value:02X} 8D0660 A900 8501 60")) == value


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("EA 02", r"\$C001.*opcode \$02"),
        ("AD1540", r"reads \$4015"),
        ("AD0420", r"reads \$2004"),
        ("8D0050", r"writes to \$5000"),
        ("EE0080", r"modifies \$8000"),
        ("4C0050", r"fetches .* \$5000"),
        ("58", "IRQ"),
        ("AD1640" * 9, r"\$4016 past"),
        ("A200 9D1640", r"pad at \$4016 in passing"),
        (store(0x2006, 0x3F, 0) + "AD0720", "palette"),
        (store(0x2003, 4), "sprite address"),
        (set_mapper(0xE000, 0x10), "cartridge RAM"),
    ],
)
def test_what_is_not_modelled_is_an_error_that_names_it(code, named):
    with pytest.raises(UnmodelledError, match=named + ".*--engine retro"):
        HeadlessEngine(cartridge(code), 1)


@pytest.mark.parametrize(
    ("rom", "named"),
    [
        (b"", "iNES"),
        (cartridge("")[:-1], "iNES"),
        (cartridge("", banks=3), "48 KB"),
        (cartridge("", banks=32), "512 KB"),
    ],
    ids=["empty", "cut", "odd", "large"],
)
def test_other_cartridges_are_refused(rom, named):
    with pytest.raises(InputError, match=named):
        HeadlessEngine(rom, 1)


# With NMIs on, keep adding the A button to $20.
ADDS_BUTTON = cartridge(store(0x2000, 0x80) + store(0x4016, 1, 0) + "AD1640 2901 6520 8520 4C05C0")


def test_consoles_are_apart_and_a_snapshot_suits_any_of_them():
    engine, other = HeadlessEngine(ADDS_BUTTON, 2), HeadlessEngine(ADDS_BUTTON, 3)
    buttons, untouched = np.array([Button.A, 0, Button.A, Button.A, 0], np.uint8), engine.snapshot(0)
    engine.press(1, buttons)
    other.restore(2, engine.snapshot(1))
    engine.press(1, buttons)
    other.press(2, buttons)
    np.testing.assert_array_equal(other.memory[2, :0x800], engine.memory[1, :0x800])
    np.testing.assert_array_equal(engine.snapshot(0), untouched)
    assert engine.memory[1, 0x20] != engine.memory[0, 0x20]


def test_idling_stops_at_the_value_or_the_limit():
    engine = HeadlessEngine(ADDS_BUTTON, 1)
    assert engine.idle_until(0, 0x10, 5, limit=20)
    assert not engine.idle_until(0, 0x10, 50, limit=3)
    assert engine.memory[0, 0x10] == 8


def test_1024_consoles_fit_in_100_mb():
    HeadlessEngine(ADDS_BUTTON, 1)
    tracemalloc.start()
    engine = HeadlessEngine(cartridge("EA"), 1024)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert engine.memory.nbytes < peak < 100e6


def test_a_later_start_compiles_nothing():
    HeadlessEngine(ADDS_BUTTON, 1)
    script = (
        "import logging, sys; logging.basicConfig(level='INFO'); from replay.console.headless import HeadlessEngine;"
        "HeadlessEngine(sys.stdin.buffer.read(), 1); assert 'replay.console.headless.cpu' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], input=ADDS_BUTTON, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
