"""A game's machine code: the interpreter at first, then translations of whatever proves hot, all kept on disk."""

import hashlib
import logging
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Final

import llvmlite.binding as llvm
import numba
import numpy as np
from filelock import FileLock, Timeout

from data.compiled import cache_folder, source_digest
from data.errors import InputError
from data.files import replace_file
from replay.console.headless import building, translator
from replay.console.headless.state import BANK_SIZE, BANK_STRIDE, CARTRIDGE, MOST_BANKS, ROM

_HEADER_SIZE: Final = 16
_MMC1: Final = 1
_FRAMES_BETWEEN_LOOKS: Final = 20_000
# In interpreted instructions: how many call for a round of translation, and how many earn an entry a place in it.
_WORTH_A_ROUND: Final = 50_000_000
_WORTH_TRANSLATING: Final = 2_000
_WORTH_A_NOTICE: Final = 50  # stretches; fewer take under a second

_log = logging.getLogger("triforce")
_loading = threading.Lock()


def _banks(rom: bytes) -> np.ndarray:
    header = rom[:_HEADER_SIZE].ljust(_HEADER_SIZE)
    banks, patterns, mapper = header[4], header[5], header[6] >> 4 | header[7] & 0xF0
    if header[:4] != b"NES\x1a" or len(rom) != _HEADER_SIZE + banks * BANK_SIZE + patterns * 0x2000:
        raise InputError("The ROM is not a whole iNES file. Dump the cartridge again.")
    if mapper != _MMC1 or patterns or banks.bit_count() != 1 or banks > MOST_BANKS:
        raise InputError(
            "The headless engine runs MMC1 cartridges with character RAM and 16, 32, 64, 128 or 256 KB of program, but "
            f"this has mapper {mapper}, {8 * patterns} KB of character ROM and {16 * banks} KB. Use --engine retro."
        )
    return np.frombuffer(rom, np.uint8, offset=_HEADER_SIZE).reshape(banks, BANK_SIZE)


def _load(path: Path) -> Any:
    """The code lives as long as what this returns."""
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), building.target_machine())
    linker.add_object_file(str(path))
    linker.finalize_object()
    return linker


@cache
def _interpreter_file() -> Path:
    """In the folder for this source on this processor."""
    sources = source_digest([*Path(__file__).parent.glob("*.py"), Path(__file__).parents[1] / "engine.py"])
    host = [numba.__version__, llvm.llvm_version_info, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()]
    return cache_folder(f"headless-{hashlib.sha1(repr([sources, host]).encode()).hexdigest()[:16]}") / "console.o"


def build_beside(work: Callable[[], object]) -> None:
    """If the interpreter is yet to be compiled, have another process do that, and do this work meanwhile."""
    if not _interpreter_file().exists():
        # -P keeps a user's own `replay` or `data` folder off its path. If it fails, the first engine will say why.
        command = [sys.executable, "-P", "-c", f"from {__name__} import _console; _console()"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            work()


@cache
def _console() -> tuple[Path, Any]:
    """Its folder, and the interpreter's code."""
    code = _interpreter_file()
    folder = code.parent
    if not code.exists():
        _log.info("Compiling the headless engine. This takes about 10 seconds, and only happens once.")
        with FileLock(folder / "lock"):
            if not code.exists():
                console, library = building.build_console()
                replace_file(folder / "library.ll", library.encode())
                replace_file(code, console)
    return folder, _load(code)


class Program:
    """Shared by all the engines of a process that run the same ROM."""

    def __init__(self, rom: bytes, translates: bool) -> None:
        banks = _banks(rom)
        folder, console = _console()
        self.cartridge = np.zeros(1, CARTRIDGE)
        self._fields = fields = self.cartridge[0]
        fields["banks"] = len(banks)
        fields["rom"][ROM : ROM + len(banks) * BANK_STRIDE] = np.tile(banks, 2).ravel()
        for name in building.ENTRY_POINTS:
            fields[name] = console.get_function_address(name)
        fields["code"][: ROM + len(banks) * BANK_STRIDE] = fields["interpret"]
        self._translates = translates
        self._folder = folder / hashlib.sha1(rom).hexdigest()
        self._loaded: dict[Path, Any] = {}
        self._frames = 0
        if translates:
            self._load_translations()

    def note_frames(self, frames: int) -> None:
        """Now and then, see whether interpreting has cost enough to be worth translating."""
        self._frames += frames
        if self._frames >= _FRAMES_BETWEEN_LOOKS:
            self._frames = 0
            if self._fields["heat"].sum() >= _WORTH_A_ROUND:
                self.translate(_WORTH_TRANSLATING, wait=False)

    def translate(self, least_heat: int, wait: bool) -> None:
        """Other threads may run the game all the while: they pick up each new address when they next look."""
        if not self._translates:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self._folder / "lock", blocking=wait):
                self._load_translations()  # another process may have done the work
                self._translate(least_heat)
                self._load_translations()
        except Timeout:
            pass  # another thread or process is at it, and this one can carry on meanwhile

    def _translate(self, least_heat: int) -> None:
        heat, seen = self._fields["heat"], self._fields["seen"].copy()
        hot = np.flatnonzero(heat >= least_heat).tolist()
        heat[hot] = 0
        is_entry = self._fields["code"] != self._fields["interpret"]
        is_entry[hot] = True
        pieces = {entry: text for entry in hot if (text := translator.translation(entry, seen, is_entry))}
        if pieces:
            if len(pieces) >= _WORTH_A_NOTICE:
                _log.info(f"Translating {len(pieces)} busy stretches of the game's code, which later runs will reuse.")
            library = (self._folder.parent / "library.ll").read_text(encoding="utf-8")
            code = building.build_translations(pieces, library)
            path = self._folder / f"{hashlib.sha1(code).hexdigest()[:16]}.o"
            replace_file(path, code)
            replace_file(path.with_suffix(".entries"), np.array(list(pieces), np.int64).tobytes())

    def _load_translations(self) -> None:
        for path in sorted({*self._folder.glob("*.entries")} - {*self._loaded}):
            linker = self._loaded[path] = _load(path.with_suffix(".o"))
            entries = np.fromfile(path, np.int64).tolist()
            self._fields["code"][entries] = [
                linker.get_function_address(translator.piece_name(entry)) for entry in entries
            ]
            self._fields["heat"][entries] = 0


_programs = cache(Program)


def program_for(rom: bytes, translates: bool) -> Program:
    with _loading:
        return _programs(rom, translates)
