"""Compiles hot loops with numba, and keeps the machine code in the user's cache folder."""

import hashlib
import logging
import sys
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from types import ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.extending import typeof_impl
from numpy.typing import NDArray
from platformdirs import user_cache_path

from data.errors import InputError

_PACKAGES = ("data.", "replay.", "rewards.", "training.")
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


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


def source_digest(files: Iterable[Path]) -> str:
    return hashlib.sha1(b"".join(sorted(map(_file_digest, files)))).hexdigest()[:16]


@cache
def _file_digest(file: Path) -> bytes:
    return hashlib.sha1(file.read_bytes()).digest()


@cache
def _imports(name: str) -> set[str]:
    """The modules of ours that one names in its code, or holds. A package's own file holds no compiled code."""
    module: Any = sys.modules[name]
    head = module.__loader__.get_source(name).partition("\n\n\n")[0]  # before any definition; the rest takes 0.1 s
    named = compile(head, name, "exec").co_names
    held = [value.__name__ for value in vars(module).values() if isinstance(value, ModuleType)]
    ours = {each for each in (*named, *held) if each.startswith(_PACKAGES) and each in sys.modules}
    return {each for each in ours if not hasattr(sys.modules[each], "__path__")}


@cache
def _folder_for(module: str) -> Path:
    modules = [module]
    for name in modules:
        modules.extend(_imports(name) - {*modules})
    return cache_folder(source_digest(Path(str(sys.modules[name].__file__)) for name in modules))


class Locator(caching.UserProvidedCacheLocator):
    """numba's own notice only edits to a function's file. This gives each version of its imports a folder too."""

    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)
        self._folder = _folder_for(function.__module__)

    @classmethod
    def from_function(cls, function: Any, file: str) -> Locator:
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> Any:
        return self._folder.name


class TwinLocator(Locator):
    """numba's cache does not tell a function's options apart."""

    def get_disambiguator(self) -> str:
        return f"{super().get_disambiguator()}-twin"


def _cached(decorator: Callable[[Any], Any], function: Callable[..., Any], locator: type[Locator] = Locator) -> Any:
    config: Any = numba.config
    # Only meanwhile, so that a user's own compiled functions stay where numba puts them.
    usual, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, f"{__name__}.{locator.__name__}"
    try:
        return decorator(function)
    finally:
        config.CACHE_LOCATOR_CLASSES = usual


class _Compiled(partial[Any]):
    """Python calls it through numba's wrapper, which is slow to compile. Other compiled code calls a twin with none."""

    @cached_property
    def twin(self) -> Any:
        dispatcher: Any = self.func
        options = dispatcher.targetoptions | {"no_cpython_wrapper": True, "cache": True}
        return _cached(numba.jit(**options), dispatcher.py_func, TwinLocator)


@typeof_impl.register(_Compiled)
def _type_of(function: _Compiled, context: Any) -> Any:
    return typeof_impl(function.twin, context)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on first use. It runs without the GIL, so threads use all cores.

    It may make no array. That spares it numba's counting of references, which is slow to compile and to run.
    """
    return cast(Function, _Compiled(compiled_for_both(function)))


def allocating[Function: Callable[..., Any]](function: Function) -> Function:
    """`compiled`, for a function that makes arrays. One that returns any can be called only by Python or its like."""
    return cast(Function, _Compiled(compiled_for_both(function, _nrt=True)))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """`compiled`, for a large function in a hot loop, where handing over its arrays would cost as much as its work."""
    return cast(Function, _Compiled(compiled_for_both(function, forceinline=True)))


def compiled_for_both[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """With no twin: for a large function that one command calls both from Python and from compiled code."""
    every_option: dict[str, Any] = {**_OPTIONS, **options}
    return cast(Function, _cached(numba.njit(**every_option), function))


def for_types_of[Result](function: Callable[..., Result], arguments: Iterable[object]) -> Callable[..., Result]:
    """A `compiled` function that takes its arguments' types on trust. numba is slow to check tuples of arrays."""
    return cast(Callable[..., Result], cast(Any, function).func.compile(tuple(map(numba.typeof, arguments))))


def callback(function: Callable[..., Any], signature: str) -> Any:
    """Compile a function now, for other machine code to call at its `address`, and Python through its `ctypes`."""
    return _cached(numba.cfunc(signature, cache=True, error_model="numpy"), function)


# numba compiles a function again for each constant that it is given, unless the constant goes through this.
variable: Callable[[int], int] = np.int64  # type: ignore[assignment]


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
