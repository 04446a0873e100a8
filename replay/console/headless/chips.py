"""What happens when the processor touches anything but memory: the PPU, the sound chip, the pads and the MMC1."""

from replay.console.headless import ppu, samples
from replay.console.headless.bus import CHIPS, DISTURBED, MODIFY, PAD, READ, STRAY_READ, TONES, fail, peek
from replay.console.headless.faults import Fault
from replay.console.headless.routines import Cartridge, Console, inlined, registers, routine
from replay.console.headless.state import BANK_STRIDE, CYCLE, ROM

SAMPLE_FORMAT, SAMPLE_LENGTH, SPRITE_COPY, CHANNELS, FRAME_COUNTER = 0x4010, 0x4013, 0x4014, 0x4015, 0x4017
SPRITE_COPY_TIME = 513 * CYCLE
NMI_NOW, NMI_AFTER_NEXT = 1, 2
FRAME_IRQ, SAMPLE_IRQ = 1, 2
_LDA, _AND, _BNE, _BEQ = 0xAD, 0x29, 0xD0, 0xF0


@inlined
def hand_back(console: Console) -> int:
    """End the run after this instruction, so that the frame's schedule is worked out again."""
    console.deadline = console.clock
    return DISTURBED


@inlined
def refuse(console: Console, fault: int, address: int) -> int:
    fail(console, fault, address)
    return hand_back(console)


@inlined
def hand_over_to_samples(console: Console) -> int:
    """For an instruction that the sample channel cannot account for afterwards."""
    samples.play_until(console, console.looks_at)
    console.played_ahead = console.stepping = True
    return hand_back(console)


@inlined
def pay_for_samples(console: Console) -> int:
    """Put the clock right, before an access whose time matters."""
    if console.played_ahead or not console.sample_left:
        return 0
    stall = samples.settle(console, console.began, registers(console).history)
    console.began += stall
    console.looks_at += stall
    console.stall = samples.fetch_if_due(console)
    console.clock += stall + console.stall
    return hand_over_to_samples(console) if console.stall else DISTURBED * (stall > 0)


@inlined
def show_banks(console: Console, cartridge: Cartridge) -> None:
    mode, bank, last = console.mapper[0] >> 2 & 3, console.mapper[3] & 0xF, cartridge.banks - 1
    low, high = (bank, last) if mode == 3 else (0, bank) if mode == 2 else (bank & ~1, bank | 1)
    console.windows[2], console.windows[3] = (low & last) * BANK_STRIDE, (high & last) * BANK_STRIDE


@inlined
def write_mapper(console: Console, cartridge: Cartridge, address: int, value: int) -> int:
    """A reset, or a register's last bit."""
    if value & 0x80:
        console.mapper[0] |= 0xC
    else:
        console.shift |= (value & 1) << 4
        register = address >> 13 & 3
        if register < 3:
            pay_for_samples(console)
            ppu.catch_up(console, console.began, console.clock)
        elif console.shift & 0x10:
            return refuse(console, Fault.RAM_OFF.value, address)
        console.mapper[register] = console.shift
    console.shift = console.shifted = 0
    show_banks(console, cartridge)
    return DISTURBED


@routine
def skip_waiting(console: Console, cartridge: Cartridge, status: int) -> int:
    """In a loop of LDA status, AND #flags and a branch back, skip the turns that must read the same flags."""
    pc = registers(console).pc + 0
    if not ROM + 3 <= pc < 0xFFFC or peek(console, cartridge, pc) != _AND or status & ppu.IN_VBLANK:
        return 0
    flags = peek(console, cartridge, pc + 1)
    if (
        console.clock - console.began != 4 * CYCLE
        or peek(console, cartridge, pc - 3) != _LDA
        or peek(console, cartridge, pc + 2) != (_BNE if status & flags else _BEQ)
        or peek(console, cartridge, pc + 3) != -7 & 0xFF
    ):
        return 0
    turn = CYCLE * (9 if pc + 4 >> 8 == pc - 3 >> 8 else 10)
    steady = ppu.steady_until(console, flags)
    turns = (min(steady - samples.most_stall(console, steady), console.deadline - turn) - 1 - console.began) // turn
    if turns <= 0:
        return 0
    console.clock += turns * turn
    return DISTURBED


@inlined
def touch_ppu(console: Console, cartridge: Cartridge, address: int, value: int) -> int:
    register = address & 7
    draws = value < 0 or register in (ppu.CONTROL, ppu.SHOWN, ppu.SCROLL, ppu.ADDRESS)
    ppu.catch_up(console, console.began, console.clock if draws else 0)
    if value >= 0:
        if register == ppu.SPRITE_ADDRESS and value:
            return refuse(console, Fault.SPRITE_ADDRESS.value, address)
        wakes = register == ppu.CONTROL and value & ~console.control & ppu.NMI_ON and console.status & ppu.IN_VBLANK
        ppu.write_register(console, register, value)
        if wakes:
            console.nmi = NMI_AFTER_NEXT
            return hand_back(console)
        return 0
    if register == ppu.STATUS:
        status = ppu.read_status(console)
        return status | skip_waiting(console, cartridge, status) if value == READ else 0
    if register != ppu.DATA:
        return refuse(console, Fault.READ.value, address) if value == READ else 0
    if console.address & 0x3FFF >= ppu.PALETTE:
        return refuse(console, Fault.PALETTE.value, address)
    return ppu.read_data(console)


@routine
def copy_sprites(console: Console, cartridge: Cartridge, page: int) -> int:
    pay_for_samples(console)
    ppu.catch_up(console, console.began, 0)
    if page < CHIPS and not console.sprite_address:
        for index in range(0x100):
            console.sprites[index] = console.ram[(page & 0x700) + index]
    else:
        for index in range(0x100):
            ppu.write_sprite(console, peek(console, cartridge, page + index))
    console.latch = console.sprites[console.sprite_address - 1 & 0xFF]
    console.clock += SPRITE_COPY_TIME
    return hand_over_to_samples(console) if console.sample_left else DISTURBED


@inlined
def allow_irq(console: Console, source: int, allowed: bool) -> int:
    console.irq_sources = console.irq_sources & ~source | source * allowed
    return hand_back(console) if allowed else 0


@inlined
def write_port(console: Console, cartridge: Cartridge, address: int, value: int) -> int:
    if address == SPRITE_COPY:
        return copy_sprites(console, cartridge, value << 8)
    if address == FRAME_COUNTER:
        return allow_irq(console, FRAME_IRQ, not value & 0xC0)
    if address in (SAMPLE_FORMAT, SAMPLE_LENGTH, CHANNELS):
        pay_for_samples(console)
        hand_over_to_samples(console)
        if address == SAMPLE_LENGTH:
            console.sample_length = value
        elif address == SAMPLE_FORMAT:
            console.sample_format = value
            allow_irq(console, SAMPLE_IRQ, value >= 0x80)
        elif not value & 0x10:
            console.sample_left = 0
        elif not console.sample_left:
            samples.start_sample(console)
        return DISTURBED
    return refuse(console, Fault.WRITE.value, address) if address > FRAME_COUNTER else 0


@routine
def touch(console: Console, cartridge: Cartridge, address: int, value: int, budget_before: int, budget: int) -> int:
    """Write a byte, or make one of the bus module's other kinds of access. Returns the byte read, and DISTURBED."""
    console.began = console.deadline - budget_before - console.stall
    console.clock = console.deadline - budget
    console.looks_at = console.clock - console.stall
    if value == MODIFY:
        return refuse(console, Fault.MODIFY.value, address)
    if address >= ROM:
        return write_mapper(console, cartridge, address, value)
    if CHIPS <= address < TONES:
        return pay_for_samples(console) | touch_ppu(console, cartridge, address, value)
    if value >= 0:
        return write_port(console, cartridge, address, value)
    if address in (PAD, PAD + 1):  # the bus answers the usual reads itself
        return refuse(console, (Fault.PAD if value == READ else Fault.STRAY_READ).value, address)
    return 0 if value == STRAY_READ else refuse(console, Fault.READ.value, address)
