"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from unicodedata import normalize


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the cure."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a misspelt one."""
    by_folded = {each.casefold(): each for each in valid}
    closest = get_close_matches(normalize("NFKC", name[:100]).casefold(), by_folded, n=1, cutoff=0)
    return f"Did you mean '{by_folded[closest[0]]}'?" if closest else ""
