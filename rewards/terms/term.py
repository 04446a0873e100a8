"""What a term is: a pure function from a batch of transitions to an array, which a scheme multiplies by an amount."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, get_type_hints

import msgspec
from msgspec import Meta
from numpy.typing import NDArray

from data.errors import InputError
from replay.transitions import Transitions

Values = NDArray[Any]  # a flag or a number per step
TermFunction = Callable[..., Any]
Guard = Callable[[Transitions], Values]
# Points of (share of training, factor on the amount), joined by straight lines.
Schedule = Annotated[
    list[tuple[Annotated[float, Meta(ge=0, le=1)], Annotated[float, Meta(ge=0, le=1e6)]]], Meta(max_length=64)
]


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    category: str
    function: TermFunction
    amount: float = 0  # in a scheme that does not list it
    when: Guard | None = None
    is_potential: bool = False
    paid_once: bool = False
    source_hash: str = ""  # of a user's term: tells it from another of the same name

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
        if self.can_be_scheduled:
            fields.append(("schedule", Schedule | msgspec.UnsetType, msgspec.UNSET))
        fields.insert(0, ("amount", float, self.amount))
        return msgspec.defstruct("Parameters", fields) if parameters else _shared_struct(*fields)

    @cached_property
    def can_be_scheduled(self) -> bool:
        """A parameter of the function's own that is called `schedule` stays its own."""
        return "schedule" not in inspect.signature(self.function).parameters


@cache
def _shared_struct(*fields: tuple[str, Any, Any]) -> Any:
    """Most terms have no parameters of their own, and msgspec takes a while over each new type."""
    return msgspec.defstruct("Parameters", fields)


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
    `once` says that an episode cannot earn the term again in the same place. The audit checks that.
    """
    if callable(category):
        return term()(category)
    if when and potential:
        raise InputError("A potential must be paid on every step, so it cannot have a `when`.")
    return lambda function: Term(
        name or function.__name__.replace("_", "-"), category, function, amount, when, potential, once
    )
