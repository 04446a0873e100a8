"""Catches a term that compares a numbered fact with a word, which numpy would answer with a quiet False."""

from collections.abc import Callable
from typing import Any

import numpy as np

from data.errors import InputError
from replay.transitions import Transitions
from replay.transitions.batch import NAMED


class ComparedWithText(InputError):
    pass


class _Numbered(np.ndarray[Any, Any]):
    fact = "ending"

    def _refuse_text(self, *others: Any) -> None:
        for other in others:
            words = [*other] if isinstance(other, list | tuple | set | np.ndarray) else [other]
            if words and isinstance(words[0], str):
                call = ", ".join(f'"{word}"' for word in [self.fact, *words])
                raise ComparedWithText(f"steps.{self.fact} holds numbers, not words. Write steps.is_any({call}).")

    def __eq__(self, other: Any) -> Any:
        self._refuse_text(other)
        return np.asarray(self) == other

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function is np.isin:
            self._refuse_text(*arguments)
        return super().__array_function__(function, types, arguments, keywords)


def comparison_with_text(function: Callable[[Transitions], Any]) -> ComparedWithText | None:
    """The first that this function makes on blank steps."""
    blank = Transitions.blank()
    steps = blank.counting_with(lambda keys: np.zeros(len(blank), np.int32))
    for fact in NAMED:
        vars(steps)[fact] = values = getattr(blank, fact).view(_Numbered)
        values.fact = fact
    try:
        with np.errstate(all="ignore"):
            function(steps)
    except ComparedWithText as error:
        return error
    except Exception:  # any other mistake will show on real steps
        pass
    return None
