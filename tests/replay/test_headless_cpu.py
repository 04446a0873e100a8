"""Every official opcode against py65, an independent 6502, in the interpreter and translated.

Each runs in a loop for a frame, on random registers, flags and operands, and logs what it leaves. How far the loop
has come when the frame ends tells its cycles.
"""

import copy
from functools import cache

import numpy as np
import pytest
from py65.devices.mpu6502 import MPU

from replay.console.headless import HeadlessEngine

OFFICIAL = {byte: entry for byte, entry in enumerate(MPU.disassemble) if entry[0] != "???"}
FRAME_CYCLES = 262 * 341 / 3
WAIT, PREPARE, LOG, RETURN, POINTERS, LOOPS = 0x8000, 0x8040, 0x8080, 0x80F0, 0x8100, 0x8400
# A loop for each opcode, and a second for each branch that takes it across a page.
CASES = [(byte, False) for byte in OFFICIAL] + [(byte, True) for byte, (_, mode) in OFFICIAL.items() if mode == "rel"]

SHARED_CODE = {
    # Forbid IRQs, then jump through $7FFE, which points back at that jump until a test changes it.
    WAIT: "A940 8D1740  A90F 8DFE7F A980 8DFF7F  6CFE7F",
    # Load the operands at $40 and $0380, the flags, X, A and Y from tables at $7100, by the count at $0200.
    PREPARE: "AC0002 B90071 8540 8D8003  B90072 48 BE0073 B90074 48 B90075 A8 68 28 60",
    # Store A, X, Y, the flags, S and both operands in tables at $7600, and count.
    LOG: "08 8C0102 AC0002 990076 8A 990077 AD0102 990078 68 990079 BA 8A 99007A A540 99007B AD8003 99007C EE0002 60",
    RETURN: "40",
}


def word(value):
    return value.to_bytes(2, "little")


def loop_address(case):
    index = CASES.index(case)
    return LOOPS + 0x80 * index if not case[1] else 0xE0F9 + 0x100 * (index - len(OFFICIAL))


def instruction(byte, address):
    name, mode = OFFICIAL[byte]
    if name in ("RTS", "RTI"):  # push an address, and for RTI the flags
        high, low = divmod(address + (6 if name == "RTS" else 9), 256)
        return bytes([0xA9, high, 0x48, 0xA9, low, 0x48, *([0x8A, 0x48] if name == "RTI" else []), byte])
    if name in ("JMP", "JSR"):
        return bytes([byte]) + word(POINTERS + 0xFF if mode == "ind" else address + 3)
    if name == "BRK":
        return bytes([byte, 0xE8])
    operand = {"imm": "9C", "rel": "02 E8E8", "zpg": "40", "zpx": "C0", "zpy": "C0", "inx": "90", "iny": "FF"}
    return bytes([byte]) + bytes.fromhex("8003" if mode.startswith("ab") else operand.get(mode, ""))


@cache
def program():
    image = bytearray(0x10000)
    pieces = {address: bytes.fromhex(code) for address, code in SHARED_CODE.items()}
    for case in CASES:
        start = loop_address(case)
        pieces[start] = b"".join(
            [b"\x20", word(PREPARE), instruction(case[0], start + 3), b"\x20", word(LOG), b"\x4c", word(start)]
        )
    pieces[0xFFFA] = word(RETURN) + word(WAIT) + word(RETURN)
    for address, code in pieces.items():
        image[address : address + len(code)] = code
    # JMP ($81FF) takes its high byte from $8100.
    image[POINTERS + 0xFF], image[POINTERS] = word(loop_address((0x6C, False)) + 6)
    return bytes(image[0x8000:])


def run_until(mpu, cycles):
    while mpu.processorCycles < cycles:
        mpu.step()


@cache
def waiting_py65():
    mpu = MPU(memory=[0xFF] * 0x800 + [0] * 0x7800 + list(program()), pc=WAIT)
    mpu.sp, mpu.p = 0xFD, mpu.p | mpu.INTERRUPT
    mpu.cycletime = [*mpu.cycletime[:0xCE], 6, *mpu.cycletime[0xCF:]]  # py65 1.2 has 3 for DEC abs; data sheets have 6
    run_until(mpu, FRAME_CYCLES)
    return mpu


def starting_memory(case):
    name, mode = OFFICIAL[case[0]]
    random = np.random.default_rng(case[0])
    memory = random.integers(0, 256, 0x8000, np.uint8)
    edges = random.choice([0, 1, 0x7F, 0x80, 0x9C, 0xFF], 0x500)
    memory[0x7100:0x7600] = np.where(random.random(0x500) < 0.3, edges, memory[0x7100:0x7600])
    if mode in ("inx", "iny"):  # every pointer must lead to cartridge RAM
        memory[:0x100] = random.integers(0x60, 0x70, 0x100)
        memory[0x7100:0x7200] = 0x65
    if name in ("ADC", "SBC"):  # the NES has no decimal mode, and py65 has
        memory[0x7200:0x7300] &= 0xF7
    memory[0x7FFE:] = list(word(loop_address(case)))
    return memory


def ram(memory):
    return np.concatenate([memory[:0x800], memory[0x6000:0x8000]])


@cache
def by_py65(case):
    mpu = copy.copy(waiting_py65())
    mpu.memory = [*starting_memory(case).tolist(), *program()]
    run_until(mpu, 2 * FRAME_CYCLES)
    return ram(np.array(mpu.memory))


def by_engine(case, translates):
    engine = HeadlessEngine(b"NES\x1a\x02\x00\x10".ljust(16, b"\0") + program(), 1, translates)
    memory = starting_memory(case)
    engine.memory[0, :0x800], engine.memory[0, 0x6000:] = memory[:0x800], memory[0x6000:]
    engine.press(0, np.zeros(1, np.uint8))
    return engine


@pytest.fixture(scope="module", params=["interpreted", "translated"])
def translates(request):
    if request.param == "translated":
        [by_engine(case, True) for case in CASES][-1].translate()
    return request.param == "translated"


def test_py65_knows_the_151_official_opcodes():
    assert len(OFFICIAL) == 151


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(OFFICIAL[case[0]]) + "-across" * case[1])
def test_an_opcode_has_the_results_flags_and_cycles_of_py65(case, translates):
    np.testing.assert_array_equal(ram(by_engine(case, translates).memory[0]), by_py65(case))
