"""Makes machine code out of the console's routines and the translator's text, with the LLVM that numba brings."""

from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm
import numba


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), jit=True)


def _plain_call(routine: Any) -> str:
    """A declaration of a routine as numba compiled it, and a function under its own name that returns its result."""
    (compiled,) = routine.overloads.values()
    kinds = ["ptr" if isinstance(kind, numba.types.Record) else "i64" for kind in compiled.signature.args]
    arguments = ", ".join(f"{kind} %argument{index}" for index, kind in enumerate(kinds))
    name = f'@"{compiled.fndesc.mangled_name}"'
    return f"""
declare i32 {name}(ptr, ptr, {arguments})
define i64 @{routine.__name__}({arguments}) alwaysinline nounwind {{
  %result = alloca i64
  %exception = alloca ptr
  call i32 {name}(ptr %result, ptr %exception, {arguments}) alwaysinline
  %value = load i64, ptr %result
  ret i64 %value
}}"""


def _optimised(text: str, libraries: Iterable[str], exports: Iterable[str]) -> Any:
    context, machine = llvm.create_context(), target_machine()
    module = llvm.parse_assembly(text, context)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for library in libraries:
        module.link_in(llvm.parse_assembly(library, context))
    public = set(exports)
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name not in public:
            value.linkage = "internal"
    module.verify()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    return module


def _with_routines(text: str, routines: list[Any], exports: Iterable[str]) -> Any:
    libraries = [code for routine in routines for code in routine.inspect_llvm().values()]
    return _optimised(text + "".join(map(_plain_call, routines)), libraries, exports)


def build_console(interpreter: str) -> tuple[bytes, str]:
    """The object code of a console that interprets, and the library from which translations are made."""
    # These compile as they are imported.
    from replay.console.headless import chips, cpu, frames

    library = [cpu.execute, cpu.continuation]
    routines = [*library, cpu.fetch, cpu.reject, cpu.whereabouts, cpu.warm, chips.touch, frames.run_frame]
    console = _with_routines(interpreter, routines, ["run_frame", "resume", "interpret", "touch"])
    return target_machine().emit_object(console), str(_with_routines("", library, ["execute", "continuation"]))


def build_translations(text: str, names: Iterable[str], library: str) -> bytes:
    return bytes(target_machine().emit_object(_optimised(text, [library], names)))
