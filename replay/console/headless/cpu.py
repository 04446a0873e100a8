"""The 6502. Both the interpreter and translated code are made of `execute`, with its arguments fixed."""

from replay.console.engine import CARTRIDGE_RAM
from replay.console.headless.bus import CHIPS, MODIFY, STRAY_READ, fail, is_chip, locate, peek, read, touch, write
from replay.console.headless.faults import Fault
from replay.console.headless.opcodes import Mode, Op
from replay.console.headless.routines import Cartridge, Console, Cpu, inlined, registers
from replay.console.headless.state import CYCLE, ROM, Flow

IRQ_MASK, DECIMAL, BREAK, ALWAYS_SET = 0x04, 0x08, 0x10, 0x20
NMI_VECTOR, RESET_VECTOR, BREAK_VECTOR = 0xFFFA, 0xFFFC, 0xFFFE
STACK = 0x100


@inlined
def push(cpu: Cpu, console: Console, value: int) -> None:
    console.ram[STACK + cpu.s] = value
    cpu.s -= 1


@inlined
def pull(cpu: Cpu, console: Console) -> int:
    cpu.s += 1
    return console.ram[STACK + cpu.s]


@inlined
def pointer(console: Console, cartridge: Cartridge, address: int) -> int:
    """The address stored at an address. Its second byte never comes from the next page."""
    return peek(console, cartridge, address) | peek(console, cartridge, address & 0xFF00 | address + 1 & 0xFF) << 8


@inlined
def flags(cpu: Cpu, console: Console) -> int:
    negative, zero = cpu.result & 0x180 != 0, cpu.result & 0xFF == 0
    return negative << 7 | console.overflow << 6 | ALWAYS_SET | console.masks | zero << 1 | cpu.carry


@inlined
def spend(cpu: Cpu, extra_cycles: int) -> None:
    cpu.budget -= extra_cycles * CYCLE
    cpu.history += extra_cycles


@inlined
def stop(cpu: Cpu, console: Console) -> None:
    """Bring the deadline forward to now."""
    console.deadline -= cpu.budget
    cpu.budget = 0
    cpu.flow = Flow.ELSEWHERE.value


@inlined
def set_masks(cpu: Cpu, console: Console, value: int) -> None:
    console.masks = value & (IRQ_MASK | DECIMAL)
    if not value & IRQ_MASK and console.irq_sources:
        stop(cpu, console)


@inlined
def interrupt(cpu: Cpu, console: Console, cartridge: Cartridge, vector: int) -> None:
    push(cpu, console, cpu.pc >> 8)
    push(cpu, console, cpu.pc)
    push(cpu, console, flags(cpu, console) | BREAK * (vector == BREAK_VECTOR))
    console.masks |= IRQ_MASK
    cpu.pc = pointer(console, cartridge, vector)


@inlined
def address_of(cpu: Cpu, console: Console, cartridge: Cartridge, mode: int, operand: int, only_reads: bool) -> int:
    index = 0
    if mode in (Mode.ZERO_PAGE_X, Mode.INDIRECT_X, Mode.ABSOLUTE_X):
        index += cpu.x
    elif mode in (Mode.ZERO_PAGE_Y, Mode.INDIRECT_Y, Mode.ABSOLUTE_Y):
        index += cpu.y

    if mode <= Mode.ZERO_PAGE_Y:
        return operand + index & 0xFF
    if mode == Mode.ABSOLUTE:
        return operand
    if mode == Mode.INDIRECT:
        return pointer(console, cartridge, operand)
    if mode == Mode.INDIRECT_X:
        return pointer(console, cartridge, operand + index & 0xFF)

    base = pointer(console, cartridge, operand & 0xFF) if mode == Mode.INDIRECT_Y else operand
    address = base + index & 0xFFFF
    crossed = (base & 0xFF) + index >> 8
    # The processor first reads from the base's page, which only a chip would notice.
    if is_chip(address) and (crossed or not only_reads):
        touch(cpu, console, cartridge, address - (crossed << 8), STRAY_READ)
    if only_reads:
        spend(cpu, crossed)
    return address


@inlined
def use(cpu: Cpu, console: Console, op: int, value: int) -> None:
    """The operations that only read."""
    if op in (Op.ADC, Op.SBC):  # the NES has no decimal mode
        addend = value if op == Op.ADC else value ^ 0xFF
        total = cpu.a + addend + cpu.carry
        console.overflow = ((cpu.a ^ total) & (addend ^ total)) >> 7 & 1
        cpu.carry = total >> 8
        cpu.a = cpu.result = total & 0xFF
    elif op == Op.AND:
        cpu.a = cpu.result = cpu.a & value
    elif op == Op.ORA:
        cpu.a = cpu.result = cpu.a | value
    elif op == Op.EOR:
        cpu.a = cpu.result = cpu.a ^ value
    elif op in (Op.CMP, Op.CPX, Op.CPY):
        register = cpu.a if op == Op.CMP else cpu.x if op == Op.CPX else cpu.y
        cpu.carry = register >= value
        cpu.result = register - value & 0xFF
    elif op == Op.BIT:
        console.overflow = value >> 6 & 1
        cpu.result = cpu.a & value | (value & 0x80) << 1
    elif op == Op.LDA:
        cpu.a = cpu.result = value
    elif op == Op.LDX:
        cpu.x = cpu.result = value
    elif op == Op.LDY:
        cpu.y = cpu.result = value


@inlined
def modified(cpu: Cpu, op: int, value: int) -> int:
    """The operations that change a byte in place."""
    if op in (Op.ASL, Op.ROL):
        cpu.result = value << 1 & 0xFF | cpu.carry & (op == Op.ROL)
        cpu.carry = value >> 7
    elif op in (Op.LSR, Op.ROR):
        cpu.result = value >> 1 | (cpu.carry & (op == Op.ROR)) << 7
        cpu.carry = value & 1
    else:
        cpu.result = value + (1 if op == Op.INC else -1) & 0xFF
    return cpu.result


@inlined
def branch(cpu: Cpu, console: Console, op: int, offset: int) -> None:
    if op in (Op.BPL, Op.BMI):
        flag = cpu.result & 0x180 != 0
    elif op in (Op.BVC, Op.BVS):
        flag = console.overflow != 0
    elif op in (Op.BCC, Op.BCS):
        flag = cpu.carry != 0
    else:
        flag = cpu.result & 0xFF == 0
    if flag == (op in (Op.BMI, Op.BVS, Op.BCS, Op.BEQ)):
        target = cpu.pc + (offset ^ 0x80) - 0x80 & 0xFFFF
        spend(cpu, 1 if target >> 8 == cpu.pc >> 8 else 2)
        cpu.pc = target
        cpu.flow = Flow.BRANCHED.value


@inlined
def pull_flags(cpu: Cpu, console: Console) -> None:
    value = pull(cpu, console)
    cpu.carry = value & 1
    cpu.result = (value & 0x80) << 1 | ~value & 2
    console.overflow = value >> 6 & 1
    set_masks(cpu, console, value)


@inlined
def jump(cpu: Cpu, console: Console, cartridge: Cartridge, op: int, mode: int, target: int) -> None:
    cpu.flow = Flow.ELSEWHERE.value
    if op == Op.JMP:
        if mode == Mode.ABSOLUTE and target == cpu.pc - 3 and cpu.budget > 0:
            # A jump to itself changes nothing but the clock, so make all the turns that start before the deadline.
            cpu.budget = -(-cpu.budget % (3 * CYCLE))
            cpu.history = 0x3030
        cpu.pc = target
    elif op == Op.JSR:
        push(cpu, console, cpu.pc - 1 >> 8)
        push(cpu, console, cpu.pc - 1)
        cpu.pc = target
    elif op == Op.BRK:
        cpu.pc += 1
        interrupt(cpu, console, cartridge, BREAK_VECTOR)
    else:
        if op == Op.RTI:
            pull_flags(cpu, console)
        cpu.pc = (pull(cpu, console) | pull(cpu, console) << 8) + (op == Op.RTS)


@inlined
def implied(cpu: Cpu, console: Console, op: int) -> None:
    if op == Op.PHA:
        push(cpu, console, cpu.a)
    elif op == Op.PHP:
        push(cpu, console, flags(cpu, console) | BREAK)
    elif op == Op.PLA:
        cpu.a = cpu.result = pull(cpu, console)
    elif op == Op.PLP:
        pull_flags(cpu, console)
    elif op == Op.TAX:
        cpu.x = cpu.result = cpu.a
    elif op == Op.TAY:
        cpu.y = cpu.result = cpu.a
    elif op == Op.TXA:
        cpu.a = cpu.result = cpu.x
    elif op == Op.TYA:
        cpu.a = cpu.result = cpu.y
    elif op == Op.TSX:
        cpu.x = cpu.result = cpu.s
    elif op == Op.TXS:
        cpu.s = cpu.x
    elif op in (Op.INX, Op.DEX):
        cpu.x = cpu.result = cpu.x + (1 if op == Op.INX else -1) & 0xFF
    elif op in (Op.INY, Op.DEY):
        cpu.y = cpu.result = cpu.y + (1 if op == Op.INY else -1) & 0xFF
    elif op in (Op.CLC, Op.SEC):
        cpu.carry = op == Op.SEC
    elif op in (Op.CLI, Op.SEI):
        set_masks(cpu, console, console.masks & DECIMAL | IRQ_MASK * (op == Op.SEI))
    elif op in (Op.CLD, Op.SED):
        console.masks = console.masks & IRQ_MASK | DECIMAL * (op == Op.SED)
    elif op == Op.CLV:
        console.overflow = 0


@inlined
def execute(
    cpu: Cpu, console: Console, cartridge: Cartridge, op: int, mode: int, cycles: int, operand: int, next_pc: int
) -> int:
    """Run one instruction, and return its flow."""
    cpu.flow = Flow.NEXT.value
    cpu.budget_before, cpu.history_before = cpu.budget, cpu.history
    cpu.budget -= cycles * CYCLE
    cpu.history = cpu.history << 8 | cycles << 4
    cpu.pc = next_pc
    in_memory = mode >= Mode.ZERO_PAGE
    address = address_of(cpu, console, cartridge, mode, operand, op <= Op.LDY) if in_memory else 0

    if op <= Op.LDY:
        use(cpu, console, op, read(cpu, console, cartridge, address) if in_memory else operand)
    elif op <= Op.DEC:
        if not in_memory:
            cpu.a = modified(cpu, op, cpu.a)
        elif address < CHIPS or CARTRIDGE_RAM <= address < ROM:
            write(cpu, console, cartridge, address, modified(cpu, op, peek(console, cartridge, address)))
        else:
            touch(cpu, console, cartridge, address, MODIFY)
    elif op <= Op.STY:
        write(cpu, console, cartridge, address, cpu.a if op == Op.STA else cpu.x if op == Op.STX else cpu.y)
    elif op <= Op.BEQ:
        branch(cpu, console, op, operand)
    elif op <= Op.BRK:
        jump(cpu, console, cartridge, op, mode, address)
    else:
        implied(cpu, console, op)
    return cpu.flow


@inlined
def fetch(cpu: Cpu, console: Console, cartridge: Cartridge) -> int:
    """The three bytes at the program counter. Also notes them for the translator."""
    pc, code = cpu.pc, 0
    location = locate(console, pc)
    if pc >= ROM and pc & 0x3FFF < 0x3FFE:
        code |= cartridge.rom[location] | cartridge.rom[location + 1] << 8 | cartridge.rom[location + 2] << 16
    else:
        registers(console).pc = pc
        for index in range(3):
            code |= peek(console, cartridge, pc + index & 0xFFFF) << 8 * index
    if cartridge.seen[location] != code:  # most of the time, threads then share the line of cache
        cartridge.seen[location] = code
    return code


@inlined
def reject(cpu: Cpu, console: Console, opcode: int) -> int:
    registers(console).pc = cpu.pc
    fail(console, Fault.OPCODE.value, opcode)
    stop(cpu, console)
    return cpu.flow


@inlined
def whereabouts(cpu: Cpu, console: Console, cartridge: Cartridge) -> int:
    """The location that an interpreter starting now should warm, or 0 if a deadline merely chanced to fall here."""
    location, by_chance = locate(console, cpu.pc), console.paused
    console.paused = False
    return 0 if by_chance or cartridge.code[location] != cartridge.interpret else location


@inlined
def continuation(cpu: Cpu, console: Console, cartridge: Cartridge) -> int:
    """The address of the machine code that carries on from the program counter."""
    return cartridge.code[locate(console, cpu.pc)]


@inlined
def warm(cartridge: Cartridge, entry: int, instructions: int) -> int:
    if entry:
        cartridge.heat[entry] += instructions
    return 0
