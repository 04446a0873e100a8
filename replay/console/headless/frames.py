"""A frame's schedule: runs the processor from one event to the next. A frame starts a line before vblank."""

import numpy as np

from replay.console.headless import ppu, samples
from replay.console.headless.bus import fail, peek
from replay.console.headless.chips import FRAME_IRQ, NMI_AFTER_NEXT, NMI_NOW, show_banks
from replay.console.headless.cpu import IRQ_MASK, NMI_VECTOR, RESET_VECTOR, interrupt, pointer
from replay.console.headless.faults import Fault
from replay.console.headless.opcodes import OPCODES
from replay.console.headless.routines import Cartridge, Console, call, inlined, registers, routine
from replay.console.headless.state import CYCLE

DURATIONS = np.array([CYCLE * OPCODES[byte].cycles if byte in OPCODES else 0 for byte in range(0x100)], np.uint8)
INTERRUPT_TIME = 7 * CYCLE


@inlined
def power_on(console: Console, cartridge: Cartridge) -> None:
    """Give a console that is all zeros the state that stable-retro's starts in."""
    for address in range(len(console.ram)):
        console.ram[address] = 0xFF
    console.mapper[0] = 0x1F
    show_banks(console, cartridge)
    console.powered, console.warming_up = True, 2
    console.next_bit_at = CYCLE
    console.irq_sources = FRAME_IRQ
    console.masks = IRQ_MASK
    cpu = registers(console)
    cpu.pc, cpu.s, cpu.result = pointer(console, cartridge, RESET_VECTOR), 0xFD, 1


@routine
def run_until(console: Console, cartridge: Cartridge, end: int) -> None:
    """Run every instruction that starts before the end. A deadline that has passed still runs one."""
    cpu = registers(console)
    while console.clock < end and not console.fault:
        if console.nmi == NMI_NOW:
            console.nmi = 0
            console.clock += INTERRUPT_TIME
            cpu.history += INTERRUPT_TIME // CYCLE
            interrupt(cpu, console, cartridge, NMI_VECTOR)
            console.paused = False
            continue
        deadline = end - samples.most_stall(console, end)
        if console.nmi == NMI_AFTER_NEXT:
            console.nmi, deadline = NMI_NOW, 0
        console.played_ahead = console.sample_left and (console.stepping or not console.buffered)
        console.stall, console.stepping = 0, False
        if console.played_ahead:
            deadline = 0
            console.stall = samples.fetch_if_due(console)
            samples.play_until(console, console.clock + DURATIONS[peek(console, cartridge, cpu.pc)])
            console.clock += console.stall
        console.deadline = max(deadline, console.clock + 1)
        cpu.budget = console.deadline - console.clock
        call(cartridge.resume, (console, cartridge))
        console.clock, console.paused = console.deadline - cpu.budget, True
        if console.played_ahead:
            cpu.history += console.stall // CYCLE
        elif console.sample_left:
            console.clock += samples.settle(console, console.clock, cpu.history)
        if console.irq_sources and not console.masks & IRQ_MASK:
            fail(console, Fault.IRQ.value, 0)


@routine
def run_frame(console: Console, cartridge: Cartridge, buttons: int) -> int:
    """Returns the console's fault, which is 0 if all is well."""
    if not console.powered:
        power_on(console, cartridge)
    console.buttons = buttons
    length = ppu.FRAME - console.odd_frame
    if console.warming_up:
        run_until(console, cartridge, length)
        console.warming_up -= 1
    else:
        run_until(console, cartridge, ppu.NMI_AT)
        if console.control & ppu.NMI_ON and not console.nmi:
            console.nmi = NMI_NOW
        run_until(console, cartridge, length)
        ppu.catch_up(console, length, length)
        console.drawn_to = 0
        console.odd_frame ^= 1
    console.clock -= length
    console.next_bit_at -= length
    return console.fault
