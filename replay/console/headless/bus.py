"""Memory as the processor sees it."""

from replay.console.engine import CARTRIDGE_RAM
from replay.console.headless.faults import Fault
from replay.console.headless.routines import Cartridge, Console, Cpu, call, inlined, registers
from replay.console.headless.state import ROM, Outcome

CHIPS = 0x2000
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
    registers(console).pc = cpu.pc
    answer = call(cartridge.touch, (console, cartridge, address, value, cpu.budget_before, cpu.budget))
    if answer & DISTURBED:
        cpu.budget = console.deadline - console.clock
        cpu.outcome = Outcome.ELSEWHERE.value
    return answer & 0xFF


@inlined
def read(cpu: Cpu, console: Console, cartridge: Cartridge, address: int) -> int:
    if is_chip(address):
        return touch(cpu, console, cartridge, address, READ)
    return peek(console, cartridge, address)


@inlined
def write(cpu: Cpu, console: Console, cartridge: Cartridge, address: int, value: int) -> None:
    if address < CHIPS:
        console.ram[address & 0x7FF] = value
    elif CARTRIDGE_RAM <= address < ROM:
        console.cartridge_ram[address - CARTRIDGE_RAM] = value
        if cpu.pc < ROM and (address ^ cpu.pc) < 0x200:  # translated code may just have changed itself
            cpu.outcome = Outcome.ELSEWHERE.value
    else:
        touch(cpu, console, cartridge, address, value)
