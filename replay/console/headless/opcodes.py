"""The 6502's 151 official opcodes."""

from enum import IntEnum
from typing import Any, Final, NamedTuple, cast


class Mode(IntEnum):
    """How an instruction finds what it works on, in order of the operand's length."""

    IMPLIED = 0
    ACCUMULATOR = 1
    IMMEDIATE = 2
    RELATIVE = 3
    ZERO_PAGE = 4
    ZERO_PAGE_X = 5
    ZERO_PAGE_Y = 6
    INDIRECT_X = 7
    INDIRECT_Y = 8
    ABSOLUTE = 9
    ABSOLUTE_X = 10
    ABSOLUTE_Y = 11
    INDIRECT = 12


# Opcode:cycles, in a column for each mode. Crossing a page and taking a branch cost more.
_TABLE = """
     impl acc  imm  rel  zp   zp,x zp,y (,x) (),y abs  ab,x ab,y (ab)
ADC  .    .    69:2 .    65:3 75:4 .    61:6 71:5 6D:4 7D:4 79:4
SBC  .    .    E9:2 .    E5:3 F5:4 .    E1:6 F1:5 ED:4 FD:4 F9:4
AND  .    .    29:2 .    25:3 35:4 .    21:6 31:5 2D:4 3D:4 39:4
ORA  .    .    09:2 .    05:3 15:4 .    01:6 11:5 0D:4 1D:4 19:4
EOR  .    .    49:2 .    45:3 55:4 .    41:6 51:5 4D:4 5D:4 59:4
CMP  .    .    C9:2 .    C5:3 D5:4 .    C1:6 D1:5 CD:4 DD:4 D9:4
CPX  .    .    E0:2 .    E4:3 .    .    .    .    EC:4
CPY  .    .    C0:2 .    C4:3 .    .    .    .    CC:4
BIT  .    .    .    .    24:3 .    .    .    .    2C:4
LDA  .    .    A9:2 .    A5:3 B5:4 .    A1:6 B1:5 AD:4 BD:4 B9:4
LDX  .    .    A2:2 .    A6:3 .    B6:4 .    .    AE:4 .    BE:4
LDY  .    .    A0:2 .    A4:3 B4:4 .    .    .    AC:4 BC:4
ASL  .    0A:2 .    .    06:5 16:6 .    .    .    0E:6 1E:7
LSR  .    4A:2 .    .    46:5 56:6 .    .    .    4E:6 5E:7
ROL  .    2A:2 .    .    26:5 36:6 .    .    .    2E:6 3E:7
ROR  .    6A:2 .    .    66:5 76:6 .    .    .    6E:6 7E:7
INC  .    .    .    .    E6:5 F6:6 .    .    .    EE:6 FE:7
DEC  .    .    .    .    C6:5 D6:6 .    .    .    CE:6 DE:7
STA  .    .    .    .    85:3 95:4 .    81:6 91:6 8D:4 9D:5 99:5
STX  .    .    .    .    86:3 .    96:4 .    .    8E:4
STY  .    .    .    .    84:3 94:4 .    .    .    8C:4
BPL  .    .    .    10:2
BMI  .    .    .    30:2
BVC  .    .    .    50:2
BVS  .    .    .    70:2
BCC  .    .    .    90:2
BCS  .    .    .    B0:2
BNE  .    .    .    D0:2
BEQ  .    .    .    F0:2
JMP  .    .    .    .    .    .    .    .    .    4C:3 .    .    6C:5
JSR  .    .    .    .    .    .    .    .    .    20:6
RTS  60:6
RTI  40:6
BRK  00:7
PHA  48:3
PHP  08:3
PLA  68:4
PLP  28:4
TAX  AA:2
TAY  A8:2
TXA  8A:2
TYA  98:2
TSX  BA:2
TXS  9A:2
INX  E8:2
INY  C8:2
DEX  CA:2
DEY  88:2
CLC  18:2
SEC  38:2
CLI  58:2
SEI  78:2
CLD  D8:2
SED  F8:2
CLV  B8:2
NOP  EA:2
"""
_ROWS = [line.split() for line in _TABLE.splitlines()[2:]]

# Numbered in the table's order, which keeps each family (those that read, modify, store, branch, jump) together.
Op = cast(Any, IntEnum)("Op", [name for name, *_ in _ROWS], start=0)


class Opcode(NamedTuple):
    operation: int
    mode: Mode
    cycles: int

    @property
    def length(self) -> int:
        return 1 + (self.mode >= Mode.IMMEDIATE) + (self.mode >= Mode.ABSOLUTE)

    @property
    def jumps(self) -> bool:
        return bool(Op.JMP <= self.operation <= Op.BRK)


OPCODES: Final = {
    int(cell[:2], 16): Opcode(operation, Mode(mode), int(cell[3]))
    for operation, (_, *cells) in enumerate(_ROWS)
    for mode, cell in enumerate(cells)
    if cell != "."
}
