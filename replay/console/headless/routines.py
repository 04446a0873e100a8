"""Turns the plain functions that describe the console into LLVM code, through numba."""

from collections.abc import Callable
from typing import Any, NewType, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

from replay.console.headless.state import CARTRIDGE, CONSOLE, CPU, SAVED_REGISTERS


class _Record:
    """Stands in annotations for a record whose fields are listed in the state module."""

    def __getattr__(self, field: str) -> Any: ...

    def __setattr__(self, field: str, value: Any) -> None: ...


Cpu = NewType("Cpu", _Record)
Console = NewType("Console", _Record)
Cartridge = NewType("Cartridge", _Record)

_TYPES: dict[Any, Any] = {
    Cpu: numba.from_dtype(CPU),
    Console: numba.from_dtype(CONSOLE),
    Cartridge: numba.from_dtype(CARTRIDGE),
    int: numba.int64,
    bool: numba.boolean,
    None: numba.void,
}


def _compile[Function: Callable[..., Any]](function: Function, inline: bool) -> Function:
    *arguments, result = (_TYPES[annotation] for annotation in function.__annotations__.values())
    bare: Any = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(result(*arguments), forceinline=inline, **bare)(function))


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function now, for the types in its annotations. Only compiled code can call it."""
    return _compile(function, inline=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A routine that melts into its caller, where constant arguments fold most of it away."""
    return _compile(function, inline=True)


@intrinsic
def _call(_typing: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        passed = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        kind = ir.FunctionType(ir.IntType(64), [value.type for value in passed])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), passed)

    return numba.int64(address, arguments), generate


@intrinsic
def _registers(_typing: Any, console: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        field = builder.gep(values[0], [ir.IntType(32)(0), ir.IntType(32)(SAVED_REGISTERS)])
        return builder.bitcast(field, context.get_value_type(signature.return_type))

    return _TYPES[Cpu](console), generate


# Calls the machine code at an address with a tuple of records, addresses and 64-bit integers.
call = cast(Callable[[int, tuple[Any, ...]], int], _call)
# Where a console keeps its processor's registers while no code runs.
registers = cast(Callable[[Console], Cpu], _registers)
