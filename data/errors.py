"""The error that users are meant to read."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from unicodedata import normalize

# Python and torch report these as RuntimeErrors.
_SHORTAGE = re.compile("can't start new thread|can't allocate memory|out of memory")


class InputError(ValueError):
    """Something the user can put right. The message names the cause and the cure."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a misspelt one."""
    by_folded = {each.casefold(): each for each in valid}
    closest = get_close_matches(normalize("NFKC", name[:100]).casefold(), by_folded, n=1, cutoff=0)
    return f"Did you mean '{by_folded[closest[0]]}'?" if closest else ""


def require_version(found: object, newest: int, source: object, kind: str) -> None:
    """Refuse what a later release wrote, before anything in it is misread."""
    if isinstance(found, int) and found > newest:
        raise InputError(f"{source} is in {kind} format {found}, and this release reads up to {newest}. Upgrade.")


@contextmanager
def machine_faults_explained() -> Iterator[None]:
    """Too little memory, or a file's name in an old encoding, can surface in any library."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise InputError(f"The name {error.object[:200]!r} is not UTF-8. Rename that file or folder.") from error
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _SHORTAGE.search(str(error)):
            raise
        raise InputError("Memory ran out. Use fewer --workers, or ask for less at once.") from error
