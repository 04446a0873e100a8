"""Rows lie 2 KB apart and each is read in ten places, so waiting for memory would take as long as the work."""

from typing import Any, Final

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from data.compiled import compiled
from replay.zelda.ram import addresses as at
from replay.zelda.ram.state import Ram

# An address in each cache line that transitions read.
_READ: Final = (
    *(at.MODE, at.X, at.STATE, at.ROOM, at.TYPE),
    *(at.PHASE, at.HIT_POINTS, at.INVINCIBLE, at.SOUND_EFFECT, at.HEARTS),
)


@intrinsic
def _prefetch(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = word(0), word(3), word(1)
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), for_reading, keep_close, is_data])

    return types.void(types.intp), generate


@compiled
def prefetch(ram: Ram) -> None:
    for address in _READ:
        _prefetch(ram.ctypes.data + address)  # type: ignore[call-arg]
