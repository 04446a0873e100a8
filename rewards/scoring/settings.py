"""What a scheme file may say, and how one is laid over the scheme that it extends."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from data.documents import convert
from data.errors import InputError, nearest, require_version
from rewards.terms.term import Term

VERSION = 2  # it added schedules and terms, so a file of version 1 reads as it is
MAX_AMOUNT = 1e9
MAX_HEADS = 256

Plain = dict[str, Any]
Fraction = Annotated[float, Meta(ge=0, le=1)]


class Damage(msgspec.Struct, frozen=True):
    """What becomes of positive terms on a step with damage."""

    rule: Literal["strip", "trade", "discount", "keep"] = "keep"
    factor: Fraction = 0.25  # what `discount` leaves
    protect: list[str] = []  # categories that the rule spares


class Settings(msgspec.Struct, frozen=True):
    version: int = VERSION
    description: str = ""
    gamma: Fraction = 0.99
    clamp: tuple[Annotated[float, Meta(le=0)], Annotated[float, Meta(ge=0)]] | bool = False
    normalise: bool = False
    items: Literal["pickups", "potential"] = "pickups"
    schedule_at: Fraction = 0  # the share of training whose amounts are paid; `train` moves it along
    damage: Damage = Damage()
    heads: Annotated[dict[str, list[str]], Meta(max_length=MAX_HEADS)] | bool = False
    terms: dict[str, Any] = {}  # once resolved, a table each, with the amount and every parameter


def extend(base: Plain, changes: Mapping[str, Any], terms: Mapping[str, Term], source: str) -> Plain:
    """`base` with `changes` laid over it and checked. Tables are merged, but for `heads`, which is replaced."""
    require_version(changes.get("version"), VERSION, source, "scheme")
    for key in changes.keys() - {*Settings.__struct_fields__}:
        closest = nearest(key, ["extends", *Settings.__struct_fields__])
        cure = "Put it under [terms]." if key in terms else closest
        raise InputError(f"{source}: unknown key {key[:100]!r}. {cure}")
    convert(changes, Settings, source)
    merged = {**base, "description": "", **changes, "version": VERSION}
    merged["damage"] = {**base.get("damage", {}), **changes.get("damage", {})}
    merged["terms"] = dict(base.get("terms", {}))
    for name, value in changes.get("terms", {}).items():
        if name in Settings.__struct_fields__ or name == "extends":
            raise InputError(f"{source}: {name!r} is not a term. Move it above the line [terms].")
        if name not in terms:
            raise InputError(
                f"{source}: at terms: unknown term {name[:100]!r}. {nearest(name, terms)} "
                "If it is your own, name its file with --terms."
            )
        table = {**merged["terms"].get(name, {}), **(value if isinstance(value, dict) else {"amount": value})}
        checked = convert(table, terms[name].parameters, source, f"terms.{name}")
        if "amount" not in table and not checked.amount:
            raise InputError(f"{source}: at terms.{name}: there is no amount to inherit. Give it an `amount`.")
        if abs(checked.amount) > MAX_AMOUNT:
            raise InputError(f"{source}: at terms.{name}: the amount is over the limit of {MAX_AMOUNT:,.0f}.")
        shares = [share for share, _ in (terms[name].can_be_scheduled and checked.schedule) or ()]
        if shares != sorted(set(shares)):
            raise InputError(
                f"{source}: at terms.{name}.schedule: the shares of training must rise, as in [[0, 1], [0.5, 0]]."
            )
        merged["terms"][name] = msgspec.to_builtins(checked)
    _check_categories(convert(merged, Settings, source), {each.category for each in terms.values()}, source)
    return merged


def _check_categories(settings: Settings, categories: set[str], source: str) -> None:
    if settings.clamp is True or settings.heads is True:
        raise InputError(f"{source}: write `clamp = [LOW, HIGH]` or a [heads] table. Only `false` stands alone.")
    in_heads = [category for head in (settings.heads or {}).values() for category in head]
    for place, names in ("damage.protect", settings.damage.protect), ("heads", in_heads):
        for name in sorted(set(names) - categories):
            raise InputError(f"{source}: at {place}: unknown category {name[:100]!r}. {nearest(name, categories)}")
    for name in (name for name, uses in Counter(in_heads).items() if uses > 1):
        raise InputError(f"{source}: at heads: {name!r} is listed twice. Keep one.")


def nest(key: str, value: Any, base: Plain, terms: Mapping[str, Term]) -> Plain:
    """A dotted key such as `damage.rule` as the changes that a file would hold. `terms.` may be left out."""
    path = key.split(".")
    if path[0] not in Settings.__struct_fields__:
        if path[0] not in terms:
            raise InputError(
                f"{key!r} is no term or setting. {nearest(path[0], [*terms, *Settings.__struct_fields__])}"
            )
        path.insert(0, "terms")
    for part in reversed(path[1:]):
        value = {part: value}
    if path[0] == "heads" and path[1:]:
        value = (base.get("heads") or {}) | value
    return {path[0]: value}
