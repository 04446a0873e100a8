"""Writes a file whole or not at all."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data.errors import InputError


def numbered_names(name: str) -> Iterator[str]:
    """NAME, NAME-2, NAME-3..."""
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def require_writable(folder: Path) -> None:
    """Before long work, and without making a folder that may stay empty."""
    nearest = next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"Nothing can go in {folder}: {nearest} is no folder that you can write to. Change --out.")


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """A hidden path to write to, which becomes `path` if the block succeeds."""

    def check() -> None:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")

    check()
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield unfinished
        check()
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    """For a file of Triforce's own, whose lock the caller holds. It survives a loss of power too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.tmp")
    try:
        with unfinished.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
