"""The TOML files that users edit: reads them, says where they are wrong, and writes their lines."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from data.errors import InputError, nearest

MAX_BYTES = 256 * 1024
MAX_KEY_PARTS = 32  # tomllib's time and memory grow with their square
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes // 1024:,} KB. Is it the file that you meant?")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if _LONG_KEY.search(text):
        raise InputError(f"{path} has a dotted key of over {MAX_KEY_PARTS} parts. Is it the file that you meant?")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        near = error.doc[error.pos - min(error.colno - 1, 30) :].partition("\n")[0][:60]
        raise InputError(f"{path} is not valid TOML: {error}, in {near!r}.") from None  # which shows hidden characters
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


_type_info: Callable[[Any], inspect.Type] = lru_cache(256)(inspect.type_info)


def convert[Document](plain: Any, kind: type[Document], source: str, place: str = "") -> Document:
    """Plain data as a `kind`. Errors name `source`, and the place in it, which starts with `place`."""
    try:
        _check(plain, _type_info(kind), place)
        return msgspec.convert(plain, kind)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except RecursionError:
        raise InputError(f"{source} is nested too deeply.") from None
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        place = (place + inner.rstrip("`")).lstrip(".")
        problem = problem.replace("Object missing required field", "Missing key").replace("`object`", "`table`")
        raise InputError(f"{source}: {_at(place)}{problem.rstrip('.')}.") from None


def _at(place: str) -> str:
    return f"at {place}: " if place else ""


def _require(name: str, valid: Iterable[str], what: str, place: str) -> None:
    if name not in valid:
        raise InputError(f"{_at(place)}unknown {what} {name[:100]!r}. {nearest(name, valid)}".rstrip())


def _check(value: Any, expected: inspect.Type, place: str) -> None:
    """Refuse what msgspec would accept or not explain: nan, vast integers, unknown keys and misspelt choices."""
    options = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{_at(place)}{value} is not allowed. Give a finite number.")
    if isinstance(value, int) and value.bit_length() > 64:
        raise InputError(f"{_at(place)}the number is too large for TOML's 64 bits. Give a smaller one.")
    if isinstance(value, str) and (choices := _choices(options)):
        _require(value, choices, "choice", place)
    if isinstance(value, list):
        inner = next((each.item_type for each in options if hasattr(each, "item_type")), inspect.AnyType())
        for index, item in enumerate(value):
            _check(item, inner, f"{place}[{index}]")
    if isinstance(value, dict):
        structs = [each for each in options if isinstance(each, inspect.StructType)]
        fields = {field.encode_name: field.type for struct in structs for field in struct.fields}
        fields |= {struct.tag_field: inspect.AnyType() for struct in structs if struct.tag_field}
        mapping = next((each for each in options if isinstance(each, inspect.DictType)), None)
        for key, item in value.items():
            if keys := _choices((mapping.key_type,)) if mapping else list(fields):
                _require(key, keys, "key", place)
            inner = mapping.value_type if mapping else fields.get(key, inspect.AnyType())
            _check(item, inner, f"{place}.{key}".lstrip("."))


def _choices(options: tuple[inspect.Type, ...]) -> list[str]:
    choices: list[Any] = []
    for option in options:
        if isinstance(option, inspect.LiteralType):
            choices += option.values
        elif isinstance(option, inspect.EnumType):
            choices += [member.value for member in option.cls]
    return [choice for choice in choices if isinstance(choice, str)]


def toml_value(value: Any) -> str:
    """On one line, which a TOML library would not keep to."""
    if isinstance(value, dict):
        return f"{{ {', '.join(toml_line(key, each) for key, each in value.items() if each is not None)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)


def toml_line(key: str, value: Any, note: str | None = None) -> str:
    key = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_value(key)
    return f"{key} = {toml_value(value)}{f' # {note}' if note else ''}"
