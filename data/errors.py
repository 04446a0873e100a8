"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the cure."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a misspelt one."""
    closest = get_close_matches(name[:100], list(valid), n=1, cutoff=0)
    return f"Did you mean '{closest[0]}'?" if closest else ""
