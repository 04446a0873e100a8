"""Makes a term and its parameters ready to call: with its memory if it calls `seen`, and checked if it is a user's."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from data.errors import InputError
from replay.transitions import Transitions
from rewards.terms.numbered import comparison_with_text
from rewards.terms.term import Guard, Term, Values

MAX_VALUE = 1e15
_ROWS_TO_REPEAT = 256

Function = Callable[[Transitions], Any]


class Bound(NamedTuple):
    function: Function
    when: Guard | None
    remembers: bool  # it calls `seen`, so what it pays in a situation depends on the episode's past


def bind(term: Term, parameters: dict[str, Any]) -> Bound:
    function: Function = partial(term.function, **parameters) if parameters else term.function
    when, name = term.when, identity(term, parameters)
    for part in filter(None, (function, when) if term.source_hash else ()):
        if mistake := comparison_with_text(part):
            raise failure(term.function.__code__.co_filename, mistake)
    if remembers := any(_calls_seen(part) for part in (function, when) if part):
        # `seen` counts every state, so the function is given them all, and the guard comes after it.
        function, when = partial(_remembering, name, _masked(function, when) if when else function), None
    if term.source_hash:
        function = _Checked(function, term, term.name, (2,) if term.is_potential else ())
        when = when and _Checked(when, term, f"{term.name}'s `when`", ())
    return Bound(function, when, remembers)


def identity(term: Term, parameters: dict[str, Any]) -> tuple[str, ...]:
    """What an episode's history knows it by."""
    return term.name, term.source_hash, repr(parameters)


def failure(file: str, error: Exception) -> InputError:
    """A mistake in a user's file, with its line."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{file}{f', line {lines[-1]}' if lines else ''}: {kind}{error}")


def _remembering(name: tuple[str, ...], function: Function, steps: Transitions) -> Any:
    return steps.remembering(name, function)


def _masked(function: Function, when: Guard) -> Function:
    return lambda steps: np.where(when(steps), function(steps), 0)


@lru_cache(256)  # a sweep binds each term many times
def _calls_seen(function: Function) -> bool:
    """Tried on blank steps, since `seen` must count from an episode's start, wherever the term first fires."""
    blank, calls = Transitions.blank(), []

    def counter(keys: object) -> Values:
        calls.append(keys)
        return np.zeros(len(blank), np.int32)

    with suppress(Exception), np.errstate(all="ignore"):  # a mistake will show on real steps
        function(blank.counting_with(counter))
    return bool(calls)


class _Checked:
    """A user's function, whose mistakes are reported as theirs."""

    def __init__(self, function: Function, term: Term, name: str, leading_shape: tuple[int, ...]) -> None:
        self._function, self._name, self._leading_shape = function, name, leading_shape
        self._file = term.function.__code__.co_filename
        self._calls = self._paying_calls = 0

    def __call__(self, steps: Transitions) -> Values:
        values = self._values(steps)
        pays = bool(values.any())
        self._calls, self._paying_calls = self._calls + 1, self._paying_calls + pays
        if self._calls.bit_count() == 1 or (pays and self._paying_calls.bit_count() == 1):  # ever more rarely
            self._require_stateless(steps, values)
        return values

    def _values(self, steps: Transitions) -> Values:
        try:
            values = np.array(self._function(steps), np.float64)
        except Exception as error:
            raise failure(self._file, error) from error
        if values.shape != (shape := (*self._leading_shape, len(steps))):
            raise InputError(f"{self._file}: {self._name} must return an array of shape {shape}, not {values.shape}.")
        if len(rows := np.nonzero(~(np.abs(values) <= MAX_VALUE))[-1]):
            raise InputError(
                f"{self._file}: {self._name} is nan, infinite or huge on {_where(steps, rows[0])}. "
                f"Return numbers within ±{MAX_VALUE:.0e}."
            )
        return values

    def _require_stateless(self, steps: Transitions, values: Values) -> None:
        """Some of the steps, again and in another order, must get the same values."""
        paid = np.nonzero(values)[-1][:_ROWS_TO_REPEAT]
        rows = np.concatenate([paid, np.arange(0, min(len(steps), 2 * _ROWS_TO_REPEAT), 2)])[::-1]
        again = self._values(steps.take(rows))
        if len(differing := np.nonzero(~np.isclose(again, values[..., rows], rtol=1e-5, atol=1e-9))[-1]):
            raise InputError(
                f"{self._file}: {self._name} gave two values for {_where(steps, rows[differing[0]])}. It keeps state "
                "of its own, draws random numbers or looks at other steps of the batch, so it would pay differently "
                "in training. Use steps.seen(...) for an episode's past, and the `_before` facts for the last step."
            )


def _where(steps: Transitions, row: int) -> str:
    return f"step {steps.step[row]} of episode {steps.episode[row]}"
