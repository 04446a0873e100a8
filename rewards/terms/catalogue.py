"""Gathers the built-in terms and those in users' own files."""

import inspect
import linecache
import sys
import traceback
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, wraps
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import numpy as np

from data.documents import read_text
from data.errors import InputError
from replay.transitions import Transitions
from rewards.terms import combat, equipment, health, location, movement, wallmaster
from rewards.terms.term import Term, TermFunction, Values

# The columns that lie beside the terms' own in a table of steps.
STEP_COLUMNS = ("trace", "scheme", "episode", "step", "reward", "potential", "terminated", "truncated")
MAX_VALUE = 1e15


class TermFile(msgspec.Struct, frozen=True):
    """A user's Python file of terms, as text, so that it can travel to other machines."""

    name: str
    source: str

    @classmethod
    def read(cls, path: Path | str) -> "TermFile":
        return cls(str(path), read_text(Path(path)))


def _terms_in(module: ModuleType) -> list[Term]:
    values = [each for value in vars(module).values() for each in (value if isinstance(value, list) else [value])]
    return list(dict.fromkeys(value for value in values if isinstance(value, Term)))


BUILT_IN = {
    each.name: each
    for module in (health, movement, combat, location, equipment, wallmaster)
    for each in _terms_in(module)
}


def catalogue(custom: Iterable[TermFile | Term] = ()) -> dict[str, Term]:
    """Every term by name. This runs the files given."""
    terms = dict(BUILT_IN)
    for source in dict.fromkeys(custom):
        for each in _run(source) if isinstance(source, TermFile) else [_guarded(source)]:
            if each.name in (*terms, *STEP_COLUMNS, equipment.INVENTORY_POTENTIAL) or "." in each.name:
                file = inspect.unwrap(each.function).__code__.co_filename
                raise InputError(f"{file}: the name {each.name!r} is taken, or holds a dot. Give your term another.")
            terms[each.name] = each
    return terms


@cache
def _run(file: TermFile) -> list[Term]:
    module = ModuleType(f"triforce_terms_{abs(hash(file))}")
    module.__file__ = file.name
    sys.modules[module.__name__] = module  # dataclasses look their module up
    linecache.cache[file.name] = (len(file.source), None, file.source.splitlines(keepends=True), file.name)
    try:
        exec(compile(file.source, file.name, "exec"), vars(module))
        terms = [_guarded(each) for each in _terms_in(module) if BUILT_IN.get(each.name) is not each]
        for each in terms:
            each.parameters()
    except Exception as error:
        raise _failure(file.name, error) from error
    if not terms:
        raise InputError(f"{file.name} has no terms. Mark each function with `@term`, from `rewards`.")
    return terms


def _failure(file: str, error: Exception) -> InputError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return InputError(f"{file}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}")


def _guarded(custom: Term) -> Term:
    """The same term, with its mistakes reported as the user's."""
    function = _checked(custom.function, custom.name, (2,) if custom.is_potential else ())
    return replace(custom, function=function, when=custom.when and _checked(custom.when, f"{custom.name}'s `when`", ()))


def _checked(function: TermFunction, name: str, leading_shape: tuple[int, ...]) -> TermFunction:
    file = function.__code__.co_filename

    @wraps(function)
    def checked(steps: Transitions, **parameters: Any) -> Values:
        try:
            values = np.asarray(function(steps, **parameters), np.float64)
        except Exception as error:
            raise _failure(file, error) from error
        if values.shape != (shape := (*leading_shape, len(steps))):
            raise InputError(f"{file}: {name} must return an array of shape {shape}, not {values.shape}.")
        for row in np.nonzero(~(np.abs(values) <= MAX_VALUE))[-1][:1]:
            where = f"step {steps.step[row]} of episode {steps.episode[row]}"
            raise InputError(
                f"{file}: {name} is nan, infinite or huge on {where}. Return numbers within ±{MAX_VALUE:.0e}."
            )
        return values

    return checked
