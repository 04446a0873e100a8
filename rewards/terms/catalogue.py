"""Gathers the built-in terms and those in users' own files."""

import hashlib
import linecache
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType

import msgspec

from data.documents import read_text
from data.errors import InputError
from rewards.terms import combat, equipment, exploration, health, location, movement, wallmaster
from rewards.terms.binding import failure
from rewards.terms.term import Term

# The columns that lie beside the terms' own in a table of steps.
STEP_COLUMNS = ("trace", "scheme", "episode", "step", "reward", "potential", "terminated", "truncated")


class TermFile(msgspec.Struct, frozen=True):
    """A user's Python file of terms, as text, so that it can travel to other machines."""

    name: str
    source: str

    @classmethod
    def read(cls, path: Path | str) -> TermFile:
        return cls(str(path), read_text(Path(path)))

    @property
    def hash(self) -> str:
        """The same whatever the file's name and line endings."""
        return hashlib.sha256(self.source.replace("\r\n", "\n").strip().encode()).hexdigest()


def _terms_in(module: ModuleType) -> list[Term]:
    values = [each for value in vars(module).values() for each in (value if isinstance(value, list) else [value])]
    return list(dict.fromkeys(value for value in values if isinstance(value, Term)))


BUILT_IN = {
    each.name: each
    for module in (health, movement, combat, location, equipment, wallmaster, exploration)
    for each in _terms_in(module)
}
# Users may have given their own terms these names before they were built in, so theirs take the place of ours.
YIELDING = {each.name for each in _terms_in(exploration)}


def catalogue(custom: Iterable[TermFile | Term] = ()) -> dict[str, Term]:
    """Every term by name. This runs the files given."""
    terms = dict(BUILT_IN)
    for source in dict.fromkeys(custom):
        for each in _run(source) if isinstance(source, TermFile) else [_as_custom(source)]:
            yields = each.name in YIELDING and not terms[each.name].source_hash
            if (each.name in (*terms, *STEP_COLUMNS, equipment.INVENTORY_POTENTIAL) and not yields) or "." in each.name:
                file = each.function.__code__.co_filename
                raise InputError(f"{file}: the name {each.name!r} is taken, or holds a dot. Give your term another.")
            terms[each.name] = each
    return terms


def _as_custom(marked: Term) -> Term:
    """A function has no file's text to be known by, and lasts only as long as the process."""
    return replace(marked, source_hash=f"function {id(marked.function)}")


@cache
def _run(file: TermFile) -> list[Term]:
    module = ModuleType(f"triforce_terms_{abs(hash(file))}")
    module.__file__ = file.name
    sys.modules[module.__name__] = module  # dataclasses look their module up
    linecache.cache[file.name] = (len(file.source), None, file.source.splitlines(keepends=True), file.name)
    try:
        exec(compile(file.source, file.name, "exec"), vars(module))
        terms = [
            replace(each, source_hash=file.hash) for each in _terms_in(module) if BUILT_IN.get(each.name) is not each
        ]
        for each in terms:
            each.parameters()
    except Exception as error:
        raise failure(file.name, error) from error
    if not terms:
        raise InputError(f"{file.name} has no terms. Mark each function with `@term`, from `rewards`.")
    return terms
