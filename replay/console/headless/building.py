"""Makes machine code out of the console's routines and the translator's text, with the LLVM that numba brings."""

from collections.abc import Iterable
from typing import Any, Final

import llvmlite.binding as llvm
import numba

from replay.console.headless import translator

ENTRY_POINTS: Final = ("run_frame", "resume", "interpret", "touch")
# Translated code is simple. These do it as much good as LLVM's usual passes, in a fraction of the time.
_QUICK_PASSES: Final = (
    "always_inliner",
    "sroa",
    "sccp",
    "simplify_cfg",
    "instruction_combine",
    "jump_threading",
    "new_gvn",
    "simplify_cfg",
    "instruction_combine",
    "global_dead_code_eliminate",
)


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


def _linked(texts: Iterable[str], exports: Iterable[str]) -> Any:
    context, machine = llvm.create_context(), target_machine()
    module, *others = (llvm.parse_assembly(text, context) for text in texts)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for other in others:
        module.link_in(other)
    public = set(exports)
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name not in public:
            value.linkage = "internal"
    return module


def _optimised(module: Any, passes: Iterable[str] = ()) -> Any:
    """By these passes, or else by LLVM's usual ones."""
    builder = llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options(speed_level=2))
    manager = llvm.create_new_module_pass_manager() if passes else builder.getModulePassManager()
    for name in passes:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, builder)
    return module


def _texts(routines: list[Any]) -> list[str]:
    return ["".join(map(_plain_call, routines)), *(text for one in routines for text in one.inspect_llvm().values())]


def build_console() -> tuple[bytes, str]:
    """The object code of a console that interprets, and the library from which translations are made."""
    # These compile as they are imported.
    from replay.console.headless import chips, cpu, frames

    plain, *compiled = _texts([cpu.execute, cpu.continuation])
    library = str(_optimised(_linked([translator.library() + plain, *compiled], translator.LIBRARY_NAMES)))
    plain, *compiled = _texts([cpu.fetch, cpu.reject, cpu.whereabouts, cpu.warm, chips.touch, frames.run_frame])
    console = _linked([translator.DECLARATIONS + translator.interpreter() + plain, library, *compiled], ENTRY_POINTS)
    return target_machine().emit_object(_optimised(console)), library


def build_translations(pieces: dict[int, str], library: str) -> bytes:
    text = translator.DECLARATIONS + "".join(pieces.values())
    module = _linked([text, library], map(translator.piece_name, pieces))
    return bytes(target_machine().emit_object(_optimised(module, _QUICK_PASSES)))
