"""Reads `KEY=VALUE` and `KEY=A,B,C`, as command lines give them."""

import re
import tomllib
from contextlib import suppress
from typing import Any

from data.errors import InputError

_TOKEN = re.compile(r""" "[^"]*" | '[^']*' | . """, re.VERBOSE | re.DOTALL)


def split_setting(text: str, form: str = "KEY=VALUE") -> tuple[str, str]:
    key, _, value = map(str.strip, text.partition("="))
    if not key or not value.strip(", "):
        raise InputError(f"{text[:100]!r} is not of the form {form}.")
    return key, value


def split_sweep(text: str) -> tuple[str, list[str]]:
    """Commas within brackets or quotes belong to a value."""
    key, listed = split_setting(text, "KEY=A,B,C")
    values, depth = [""], 0
    for token in _TOKEN.findall(listed):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return key, [value.strip() for value in values if value.strip()]


def parse_value(text: str) -> Any:
    """A value as a TOML file would give it, where a word needs no quotes."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError):
        return float(text)  # TOML refuses .5
    return text
