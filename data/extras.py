"""Imports a library that only some features need."""

from importlib import import_module
from types import ModuleType

from data.errors import InputError


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the `{extra}` extra ({error}). In your clone of Triforce, run: pip install ".[{extra}]"'
        ) from None
