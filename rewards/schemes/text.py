"""A scheme as a file to edit, and the differences between two."""

from typing import Any

import msgspec

from data.documents import toml_line
from rewards.scoring.scheme import Scheme
from rewards.scoring.settings import Plain

_NOTES = {
    "gamma": "the learner's discount, which potentials use too",
    "clamp": "[LOW, HIGH], or false",
    "normalise": "in training, divide rewards by the running deviation of the return",
    "items": '"pickups", or "potential" over the inventory',
    "schedule_at": "the share of training at which scheduled amounts are read, outside training",
    "rule": 'for positive terms on a step with damage: "strip", "trade", "discount" or "keep"',
    "factor": 'what "discount" leaves',
    "protect": "categories that the rule spares",
}


def as_toml(scheme: Scheme) -> str:
    """A file that extends nothing, and shows every setting, term and parameter."""
    plain = scheme.to_plain()
    damage, heads = plain.pop("damage"), plain.pop("heads")
    del plain["terms"]
    lines = [toml_line(key, value, _NOTES.get(key)) for key, value in plain.items()]
    lines += ["", "[damage]", *(toml_line(key, value, _NOTES[key]) for key, value in damage.items())]
    lines += ["", '[heads] # a value head per line, as in: fighting = ["combat", "health"]']
    lines += [toml_line(head, categories) for head, categories in (heads or {}).items()]
    lines += ["", "[terms] # a number is the amount, and 0 turns the term off"]
    tables = _term_tables(scheme)
    for category in dict.fromkeys(term.category for term in scheme.catalogue.values()):
        lines += ["", f"# {' '.join(category.split())}"]
        for name, term in scheme.catalogue.items():
            if term.category == category:
                table = tables[name]
                lines.append(toml_line(name, table if len(table) > 1 else table["amount"], term.description))
    return "\n".join(lines) + "\n"


def flatten(scheme: Scheme) -> Plain:
    """Every setting that affects rewards, under the dotted key that would set it."""
    plain = scheme.to_plain()
    flat = {key: plain[key] for key in ("gamma", "clamp", "normalise", "items", "schedule_at")}
    flat |= {f"damage.{key}": value for key, value in plain["damage"].items()}
    flat |= {f"heads.{head}": categories for head, categories in (plain["heads"] or {}).items()}
    for name, table in _term_tables(scheme).items():
        flat |= {name if key == "amount" else f"{name}.{key}": value for key, value in table.items()}
    return flat


def differences(first: Scheme, second: Scheme) -> dict[str, tuple[Any, Any]]:
    ours, theirs = flatten(first), flatten(second)
    pairs = {key: (ours.get(key), theirs.get(key)) for key in ours | theirs}
    # The parameters of a term that one of them does not pay are no difference.
    off = {name for name in first.catalogue | second.catalogue if not (ours.get(name) and theirs.get(name))}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1] and key.rpartition(".")[0] not in off}


def _term_tables(scheme: Scheme) -> dict[str, Plain]:
    listed = scheme.settings.terms
    return {name: listed.get(name) or msgspec.to_builtins(term.parameters()) for name, term in scheme.catalogue.items()}
