"""Writes the interpreter and translations of the game's code as LLVM text.

Nothing here knows what an instruction does: it only strings together calls of the processor's `execute`. Every piece
ends by jumping to the next with the 6502's registers as arguments, so they stay in the host's registers throughout.
"""

from itertools import groupby
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replay.console.engine import CARTRIDGE_RAM
from replay.console.headless.opcodes import OPCODES, Mode, Opcode
from replay.console.headless.state import (
    BANK_STRIDE,
    CARTRIDGE,
    CPU,
    CYCLE,
    REGISTERS,
    ROM,
    SAVED_REGISTERS,
    Flow,
)

# Pieces overlap. Past the first size one stops where another starts, which keeps down the time to compile them.
_AMPLE_INSTRUCTIONS, _MOST_INSTRUCTIONS = 24, 120
_REGISTERS = "{" + ", ".join(f"i{8 * np.dtype(kind).itemsize}" for _, kind in REGISTERS) + "}"
_MACHINE = "ptr %cpu, ptr %console, ptr %cartridge"
_OFFSETS = {name: field[1] for record in (CPU, CARTRIDGE) for name, field in (record.fields or {}).items()}

LIBRARY_NAMES: Final = ["continuation", *(f"op{byte}" for byte in OPCODES)]
DECLARATIONS: Final = "declare i64 @continuation(ptr, ptr, ptr)\n" + "".join(
    f"declare i64 @op{byte}(ptr, ptr, ptr, i64, i64)\n" for byte in OPCODES
)


class Instruction(NamedTuple):
    address: int
    opcode: Opcode
    code: bytes

    @property
    def operand(self) -> int:
        return int.from_bytes(self.code[1:], "little")

    @property
    def following(self) -> int:
        return self.address + len(self.code)

    @property
    def successors(self) -> list[int]:
        """Where it leads without jumping: for each flow in turn."""
        if self.opcode.mode == Mode.RELATIVE:
            return [self.following, self.following + int.from_bytes(self.code[1:], signed=True)]
        return [] if self.opcode.jumps else [self.following]


def _piece(name: str, body: str) -> str:
    """A function that takes the registers, and has a label `leave` that passes them on to whatever comes next."""
    return f"""
define preserve_nonecc void @{name}(ptr noalias %console, ptr noalias %cartridge, {_REGISTERS} %registers) nounwind {{
  %cpu = alloca [{CPU.itemsize} x i8], align 8
  %pc = getelementptr i8, ptr %cpu, i64 {_OFFSETS["pc"]}
  store {_REGISTERS} %registers, ptr %cpu
{body}
}}"""


def _pass_on(label: str, address: str) -> str:
    return f"""
  %{label}.code = inttoptr i64 {address} to ptr
  %{label}.registers = load {_REGISTERS}, ptr %cpu
  musttail call preserve_nonecc void %{label}.code(ptr %console, ptr %cartridge, {_REGISTERS} %{label}.registers)
  ret void"""


def _leave(label: str) -> str:
    return f"\n  %{label}.next = call i64 @continuation({_MACHINE}){_pass_on(label, f'%{label}.next')}"


def _execute(name: str, byte: int, operand: int | str, next_pc: int | str) -> str:
    return f"  {name} = call i64 @op{byte}({_MACHINE}, i64 {operand}, i64 {next_pc})"


def library() -> str:
    """A function for each opcode, so that the work of cutting `execute` down to size is done once."""
    return "".join(
        f"""
define i64 @op{byte}({_MACHINE}, i64 %operand, i64 %next) alwaysinline nounwind {{
  %flow = call i64 @execute({_MACHINE}, i64 {operation}, i64 {mode:d}, i64 {cycles}, i64 %operand, i64 %next)
  ret i64 %flow
}}"""
        for byte, (operation, mode, cycles) in OPCODES.items()
    )


def interpreter() -> str:
    """`resume` starts a console's processor, and `interpret` runs it up to the next jump or the deadline."""
    cases = "\n".join(
        f"""op{byte}:
{_execute(f"%flow{byte}", byte, "%word" if opcode.length == 3 else "%byte", f"%plus{opcode.length}")}
  %stays{byte} = icmp eq i64 %flow{byte}, {Flow.NEXT:d}
  br i1 %stays{byte}, label %loop, label %{"branched" if opcode.mode == Mode.RELATIVE else "leave"}"""
        for byte, opcode in OPCODES.items()
    )
    body = f"""
  %count = alloca i64
  store i64 -1, ptr %count
  %entry = call i64 @whereabouts({_MACHINE})
  br label %loop
loop:
  %counted = load i64, ptr %count
  %ran = add i64 %counted, 1
  store i64 %ran, ptr %count
  %budget = load i64, ptr %cpu
  %due = icmp sle i64 %budget, 0
  br i1 %due, label %rest, label %decode
decode:
  %code = call i64 @fetch({_MACHINE})
  %opcode = and i64 %code, 255
  %word = lshr i64 %code, 8
  %byte = and i64 %word, 255
  %here = load i16, ptr %pc
  %plus0 = zext i16 %here to i64
  %plus1 = add i64 %plus0, 1
  %plus2 = add i64 %plus0, 2
  %plus3 = add i64 %plus0, 3
  switch i64 %opcode, label %unofficial [{" ".join(f"i64 {byte}, label %op{byte}" for byte in OPCODES)}]
{cases}
unofficial:
  call i64 @reject(ptr %cpu, ptr %console, i64 %opcode)
  br label %loop
branched:
  %ahead = call i64 @continuation({_MACHINE})
  %itself = ptrtoint ptr @interpret to i64
  %untranslated = icmp eq i64 %ahead, %itself
  %counting = icmp ne i64 %entry, 0
  %carries_on = and i1 %untranslated, %counting
  br i1 %carries_on, label %loop, label %leave
leave:
  %all = add i64 %ran, 1
  call i64 @warm(ptr %cartridge, i64 %entry, i64 %all){_leave("leave")}
rest:
  call i64 @warm(ptr %cartridge, i64 %entry, i64 %ran)
  %saved = getelementptr i8, ptr %console, i64 {SAVED_REGISTERS}
  %final = load {_REGISTERS}, ptr %cpu
  store {_REGISTERS} %final, ptr %saved
  ret void"""
    return f"""{_piece("interpret", body)}
define i64 @resume(ptr %console, ptr %cartridge) nounwind {{
  %cpu = getelementptr i8, ptr %console, i64 {SAVED_REGISTERS}
  %next = call i64 @continuation({_MACHINE})
  %code = inttoptr i64 %next to ptr
  %registers = load {_REGISTERS}, ptr %cpu
  call preserve_nonecc void %code(ptr %console, ptr %cartridge, {_REGISTERS} %registers)
  ret i64 0
}}"""


def piece_name(entry: int) -> str:
    return f"from{entry:05X}"


def _address(location: int) -> int:
    return location if location < ROM else ROM + location % BANK_STRIDE


def _reachable(entry: int, seen: NDArray[np.uint32], is_entry: NDArray[np.bool_]) -> dict[int, Instruction]:
    """The instructions that have been seen to follow an entry without a jump, by address. Work RAM has none."""
    start = _address(entry)
    # Code in ROM stays within its bank. Code in RAM stays within the stretch in which the bus reports writes to it.
    reach = 0x4000 if start >= ROM else 0x200
    found: dict[int, Instruction] = {}
    queue = [start] if start >= CARTRIDGE_RAM else []
    for address in queue:
        if address in found or address ^ start >= reach or len(found) == _MOST_INSTRUCTIONS:
            continue
        location = entry + address - start
        if is_entry[location] and len(found) >= _AMPLE_INSTRUCTIONS:
            continue
        code = int(seen[location]).to_bytes(4, "little")
        opcode = OPCODES.get(code[0])
        if any(code) and opcode and address + opcode.length ^ start < reach:
            found[address] = Instruction(address, opcode, code[: opcode.length])
            queue += found[address].successors
    return dict(sorted(found.items()))


def _longest_runs(instructions: dict[int, Instruction]) -> dict[int, int]:
    """From each instruction, the most dots that can pass before the last one starts, short of branching back."""
    longest: dict[int, int] = {}
    for address, instruction in reversed(instructions.items()):
        ahead = [longest[successor] for successor in instruction.successors if successor in longest]
        longest[address] = CYCLE * (instruction.opcode.cycles + 2) + max(ahead) if ahead else 0
    return longest


def _unchanged(instructions: dict[int, Instruction]) -> str:
    """Falls back to the interpreter unless RAM still holds these instructions."""
    expected = sorted({(i.address + offset, byte) for i in instructions.values() for offset, byte in enumerate(i.code)})
    text = ""
    for _, run in groupby(enumerate(expected), lambda item: item[1][0] - item[0]):
        numbered = list(run)
        for first in range(0, len(numbered), 8):
            index, (address, _) = numbered[first]
            code = bytes(byte for _, (_, byte) in numbered[first : first + 8])
            text += f"""
  %at{index} = getelementptr i8, ptr %console, i64 {address}
  %held{index} = load i{8 * len(code)}, ptr %at{index}, align 1
  %same{index} = icmp eq i{8 * len(code)} %held{index}, {int.from_bytes(code, "little", signed=True)}
  br i1 %same{index}, label %checked{index}, label %slowly
checked{index}:"""
    return text


def translation(entry: int, seen: NDArray[np.uint32], is_entry: NDArray[np.bool_]) -> str | None:
    """A piece named after its entry, which runs the code from there to its jumps. None if there is no such code."""
    instructions = _reachable(entry, seen, is_entry)
    if not instructions:
        return None
    start, longest = _address(entry), _longest_runs(instructions)
    body = f"{_unchanged(instructions) if start < ROM else ''}\n  br label %check{start}"
    checks = {start}
    for address, instruction in instructions.items():
        body += f"\nrun{address}:\n"
        body += _execute(f"%flow{address}", instruction.code[0], instruction.operand, instruction.following)
        cases = ""
        for flow, successor in enumerate(instruction.successors):
            if successor in instructions:
                cases += f" i64 {flow}, label %{'run' if successor > address else 'check'}{successor}"
                checks |= {successor} if successor <= address else set()
        body += f"\n  switch i64 %flow{address}, label %leave{address} [{cases}]"
        body += f"\nleave{address}:{_leave(f'leave{address}')}"
    # Only the interpreter stops at a deadline, so it takes over wherever one might come before the next check.
    for address in sorted(checks):
        body += f"""
check{address}:
  %budget{address} = load i64, ptr %cpu
  %enough{address} = icmp sgt i64 %budget{address}, {longest[address]}
  br i1 %enough{address}, label %run{address}, label %slowly, !prof !{{!"branch_weights", i32 1000, i32 1}}"""
    body += f"""
slowly:
  %field = getelementptr i8, ptr %cartridge, i64 {_OFFSETS["interpret"]}
  %interpret = load i64, ptr %field{_pass_on("slowly", "%interpret")}"""
    return _piece(piece_name(entry), body)
