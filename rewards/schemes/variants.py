"""Copies of a scheme with one change each, to score beside it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from data.errors import InputError
from rewards.scoring.scheme import Scheme

MAX_VARIANTS = 500


class Alteration(NamedTuple):
    base: Scheme
    key: str
    value: Any
    scheme: Scheme


def sweep(scheme: Scheme, key: str, values: Iterable[Any]) -> list[Alteration]:
    values = list(values)
    if len(values) > MAX_VARIANTS:
        raise InputError(f"The sweep of {key} has {len(values):,} values, over the limit of {MAX_VARIANTS}. Use fewer.")
    return [Alteration(scheme, key, value, scheme.with_overrides({key: value})) for value in values]


def ablate(scheme: Scheme) -> list[Alteration]:
    """The scheme without each of its terms in turn."""
    names = [name for name, table in scheme.to_plain()["terms"].items() if table["amount"]]
    return [variant for name in names for variant in sweep(scheme, name, [0])]
