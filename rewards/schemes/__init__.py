"""Loads schemes. Each TOML file in this folder is a built-in one."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from data.documents import read_toml
from data.errors import InputError, nearest
from data.files import numbered_names
from rewards.scoring.scheme import Scheme
from rewards.scoring.settings import Plain, extend
from rewards.terms.catalogue import TermFile, catalogue
from rewards.terms.term import Term

FOLDER = Path(__file__).parent
MAX_EXTENDS = 32

# The original, then each repair in turn.
_ORDER = ("flat", "scaled", "pbrs", "hybrid", "sparse")
BUILT_IN_SCHEMES = (*_ORDER, *sorted({file.stem for file in FOLDER.glob("*.toml")} - {*_ORDER}))

CustomTerm = Path | str | TermFile | Term
CustomTerms = CustomTerm | Iterable[CustomTerm]

log = logging.getLogger("triforce")


def load_scheme(
    name_or_file: str | Path | Scheme, overrides: Mapping[str, Any] | None = None, term_files: CustomTerms = ()
) -> Scheme:
    """A built-in scheme, or the one in a TOML file.

    `overrides` sets dotted keys, such as `{"damage.rule": "keep", "reward-hit": 0.5}`. `term_files` are Python files
    of custom terms, which this runs, or functions marked `@term`.
    """
    if isinstance(name_or_file, Scheme):
        scheme = name_or_file
    else:
        custom = read_terms(term_files)
        path = _locate(name_or_file, Path(), "")
        scheme = Scheme(path.stem, _resolve(path, catalogue(custom), []), custom)
    scheme = scheme.with_overrides(overrides) if overrides else scheme
    for term, amount, *_ in scheme.paid:
        if amount and term.name.startswith("reward-" if amount < 0 else "penalty-") and not term.source_hash:
            log.info(f"In {scheme.name}, {term.name} is {amount:+g}. Amounts are signed: was {-amount:+g} meant?")
    return scheme


def load_schemes(
    names_or_files: Iterable[str | Path | Scheme],
    overrides: Mapping[str, Any] | None = None,
    term_files: CustomTerms = (),
) -> list[Scheme]:
    """Several schemes, each once. Where two would share a name, a file goes by its path, or a later one by a number."""
    term_files = read_terms(term_files)
    schemes = {given: load_scheme(given, overrides, term_files) for given in names_or_files}
    uses = Counter(scheme.name for scheme in schemes.values())
    for given, scheme in schemes.items():
        if uses[scheme.name] > 1 and not isinstance(given, Scheme):
            scheme.name = str(given)
    named: dict[str, Scheme] = {}
    for scheme in schemes.values():
        name = next(each for each in numbered_names(scheme.name) if each not in named)
        named[name] = scheme if name == scheme.name else scheme.with_overrides({}, name)
    return list(named.values())


def read_terms(given: CustomTerms) -> list[TermFile | Term]:
    listed = [given] if isinstance(given, PathLike | str | TermFile | Term) else given
    return [each if isinstance(each, TermFile | Term) else TermFile.read(fspath(each)) for each in listed]


def lineage(name_or_file: str | Path) -> list[Path]:
    """The file of a scheme that loads, and each file that it builds on."""
    files = [_locate(name_or_file, Path(), "")]
    while parent := read_toml(files[-1]).get("extends"):
        files.append(_locate(parent, files[-1].parent, ""))
    return files


def _locate(name_or_file: str | Path, folder: Path, context: str) -> Path:
    if name_or_file in BUILT_IN_SCHEMES:
        return FOLDER / f"{name_or_file}.toml"
    path = folder / name_or_file
    if "\0" not in str(path) and len(str(name_or_file)) < 4096 and path.exists():
        return path
    files = [str(Path(name_or_file).parent / file.name) for file in path.parent.glob("*.toml")]
    suggestion = nearest(str(name_or_file), [*BUILT_IN_SCHEMES, *files])
    raise InputError(f"{context}{str(name_or_file)[:200]!r} is neither a built-in scheme nor a file. {suggestion}")


def _resolve(path: Path, terms: Mapping[str, Term], children: list[Path]) -> Plain:
    line = [*children, path]
    if any(path.samefile(child) for child in children):
        raise InputError(f"Schemes extend each other in a cycle: {' -> '.join(map(str, line))}. Remove one `extends`.")
    if len(line) > MAX_EXTENDS:
        raise InputError(f"{line[0]} extends more than the limit of {MAX_EXTENDS} schemes in a row.")
    changes = read_toml(path)
    base: Plain = {}
    if (parent := changes.pop("extends", None)) is not None:
        if not isinstance(parent, str):
            raise InputError(f'{path}: at extends: name one scheme or file, as in `extends = "flat"`.')
        base = _resolve(_locate(parent, path.parent, f"{path}: at extends: "), terms, line)
    elif not changes:
        raise InputError(f"{path} is empty. `triforce schemes flat` prints a scheme to start from.")
    return extend(base, changes, terms, str(path))
