"""Memory as the processor sees it, and the accesses to chips that are too frequent to be worth a call."""

from replay.console.engine import CARTRIDGE_RAM
from replay.console.headless.faults import Fault
from replay.console.headless.routines import Cartridge, Console, Cpu, call, inlined, registers
from replay.console.headless.state import ROM, Flow

CHIPS, TONES, SAMPLES, PAD = 0x2000, 0x4000, 0x4010, 0x4016
OPEN_BUS = 0x40
# What `touch` takes in place of a byte to write.
READ, STRAY_READ, MODIFY = -1, -2, -3
# Set in what `touch` returns if the clock, the deadline or the banks have changed.
DISTURBED = 0x100


@inlined
def fail(console: Console, fault: int, detail: int) -> None:
    """Note the first thing that is not modelled. The console runs no further frame."""
    if not console.fault:
        console.fault, console.fault_detail, console.fault_pc = fault, detail, registers(console).pc


@inlined
def locate(console: Console, address: int) -> int:
    return console.windows[address >> 14] + address


@inlined
def is_chip(address: int) -> bool:
    return CHIPS <= address < CARTRIDGE_RAM


@inlined
def peek(console: Console, cartridge: Cartridge, address: int) -> int:
    """A byte of RAM or ROM."""
    if address >= ROM:
        return cartridge.rom[locate(console, address)]
    if address >= CARTRIDGE_RAM:
        return console.cartridge_ram[address - CARTRIDGE_RAM]
    if address >= CHIPS:
        fail(console, Fault.FETCH.value, address)
    return console.ram[address & 0x7FF]


@inlined
def touch(cpu: Cpu, console: Console, cartridge: Cartridge, address: int, value: int) -> int:
    """Leave an access to the chips, which need to know the time."""
    registers(console).pc, registers(console).history = cpu.pc, cpu.history_before
    answer = call(cartridge.touch, (console, cartridge, address, value, cpu.budget_before, cpu.budget))
    if answer & DISTURBED:
        change = console.deadline - console.clock - cpu.budget
        cpu.budget += change
        cpu.budget_before += change
        cpu.flow = Flow.ELSEWHERE.value
    return answer & 0xFF


@inlined
def read_pad(console: Console, pad: int) -> int:
    """Nothing is ever held on the second."""
    button = console.buttons_read[pad]
    console.buttons_read[pad] += 1
    return OPEN_BUS | console.buttons >> button & (pad == 0)


@inlined
def read(cpu: Cpu, console: Console, cartridge: Cartridge, address: int) -> int:
    if is_chip(address):
        if address | 1 == PAD | 1 and console.buttons_read[address & 1] < 8:
            return read_pad(console, address & 1)
        return touch(cpu, console, cartridge, address, READ)
    return peek(console, cartridge, address)


@inlined
def write(cpu: Cpu, console: Console, cartridge: Cartridge, address: int, value: int) -> None:
    if address < CHIPS:
        console.ram[address & 0x7FF] = value
    elif CARTRIDGE_RAM <= address < ROM:
        console.cartridge_ram[address - CARTRIDGE_RAM] = value
        if cpu.pc < ROM and (address ^ cpu.pc) < 0x200:  # translated code may just have changed itself
            cpu.flow = Flow.ELSEWHERE.value
    elif address >= ROM and value < 0x80 and console.shifted < 4:
        # The mapper collects a register's five bits one write at a time, and acts on the last.
        console.shift |= (value & 1) << console.shifted
        console.shifted += 1
    elif address == PAD:
        if console.strobe and not value & 1:
            console.buttons_read[0] = console.buttons_read[1] = 0
        console.strobe = value & 1
    elif not TONES <= address < SAMPLES:
        touch(cpu, console, cartridge, address, value)
