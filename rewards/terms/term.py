"""What a term is: a pure function from a batch of transitions to an array, which a scheme multiplies by an amount."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_type_hints

import msgspec
from numpy.typing import NDArray

from data.errors import InputError
from replay.transitions import Transitions

Values = NDArray[Any]  # a flag or a number per step
TermFunction = Callable[..., Any]
Guard = Callable[[Transitions], Values]


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    category: str
    function: TermFunction
    amount: float = 0  # in a scheme that does not list it
    when: Guard | None = None
    is_potential: bool = False
    paid_once: bool = False

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @cached_property
    def parameters(self) -> Any:
        """A Struct of the function's parameters after the first: what a scheme may set beside the amount."""
        hints = get_type_hints(self.function, include_extras=True)
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        for parameter in parameters:
            if parameter.default is parameter.empty or parameter.name == "amount":
                raise InputError(f"{self.name}: a term's parameters need defaults, and none may be called `amount`.")
        fields = [(each.name, hints.get(each.name, Any), each.default) for each in parameters]
        return msgspec.defstruct("Parameters", [("amount", float, self.amount), *fields])


def term(
    category: str | TermFunction = "custom",
    *,
    name: str | None = None,
    amount: float = 0,
    when: Guard | None = None,
    potential: bool = False,
    once: bool = False,
) -> Any:
    """Mark a function as a term. It is named after the function, with hyphens for underscores.

    With an `amount`, it counts in every scheme that sets no other. Without one, it counts where a scheme lists it.
    With `when`, the function sees only the steps that pass that guard, and the term is zero on the others.
    A `potential` returns Φ before and after each step, and is paid as γΦ(s′) - Φ(s), outside stripping and the clamp.
    `once` tells the audit that an episode cannot earn the term again in the same place, so it makes no loop.
    """
    if callable(category):
        return term()(category)
    if when and potential:
        raise InputError("A potential must be paid on every step, so it cannot have a `when`.")
    return lambda function: Term(
        name or function.__name__.replace("_", "-"), category, function, amount, when, potential, once
    )
