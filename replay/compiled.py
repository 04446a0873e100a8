"""Compiles hot loops with numba, and keeps the machine code in the user's cache folder."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray
from platformdirs import user_cache_path

from data.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_PACKAGES = ("data", "replay", "rewards", "training")
_IMPORT = re.compile(rf"^from ((?:{'|'.join(_PACKAGES)})[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def cache_folder(name: str) -> Path:
    folder = user_cache_path("triforce") / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot keep compiled code in {folder.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from None
    return folder


@cache
def _imported_files(source: Path) -> list[Path]:
    modules = [
        module
        for package, names in _IMPORT.findall(source.read_text(encoding="utf-8"))
        for module in [package, *(f"{package}.{name}" for name in re.findall(r"\b[a-z_]+\b", names))]
    ]
    return [file for module in modules if (file := _ROOT / f"{module.replace('.', '/')}.py").is_file()]


@cache
def source_digest(source: Path) -> str:
    """A hash of a source file and of every module of ours that it imports, however indirectly."""
    files = [source]
    for file in files:
        files.extend({*_imported_files(file)} - {*files})
    return hashlib.sha1(b"".join(sorted(file.read_bytes() for file in files))).hexdigest()[:16]


def compiled(function: Function) -> Function:
    """Compile a function on first use. It runs without the GIL, so threads use all cores."""
    # numba only notices edits to a function's own file, so each version of its imports gets a folder too.
    folder = cache_folder(source_digest(Path(function.__code__.co_filename)))
    config: Any = numba.config
    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        return cast(Function, numba.njit(**options)(function))
    finally:
        config.CACHE_DIR = usual


@compiled
def copy_bytes(source: NDArray[np.uint8], target: NDArray[np.uint8], size: int) -> None:
    for index in range(size):  # numba's slice assignment is slower to compile and to run
        target[index] = source[index]


class _Announcer(event.Listener):
    """Explains the pause, the first time that something of ours is not in the cache."""

    announced = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.announced and compiling.data["dispatcher"].py_func.__module__.startswith(_PACKAGES):
            self.announced = True
            logging.getLogger("triforce").info("Compiling. This takes up to a minute, and is kept for next time.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
