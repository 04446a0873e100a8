"""A movie in memory, whichever file it came from."""

import io
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntFlag
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data.errors import InputError
from data.zips import ZIP_FAULTS
from replay.movies.states import State
from replay.zelda.games import Game

MAX_MOVIE_FRAMES = 1_000_000  # 4.6 hours
MAX_MOVIE_BYTES = 64 << 20  # unzipped
_MAX_LINES = MAX_MOVIE_FRAMES + 10_000

Frame = tuple[int, int, int]  # the Commands, the first pad's Buttons and the second's


class Command(IntFlag):
    """The console's own buttons, numbered as in an .fm2."""

    RESET = 1
    POWER = 2


@dataclass(frozen=True)
class Movie:
    path: Path
    frames: NDArray[np.uint8]  # (n, 3): a Frame each
    state: State | None  # where it starts, if not at power-on
    rom_name: str  # as the movie gives it
    is_for: Callable[[Game], bool | None]  # None if it does not say
    needs_its_rom: bool = False  # its state holds the game's own code and pictures

    def __post_init__(self) -> None:
        if len(self.frames) > MAX_MOVIE_FRAMES:
            raise too_long(self.path)


def too_long(path: Path) -> InputError:
    return InputError(
        f"{path} is past the limit for a movie: {MAX_MOVIE_FRAMES:,} frames and {MAX_MOVIE_BYTES >> 20} MB. "
        "Cut it short in its emulator."
    )


def numbered_lines(text: bytes, path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Only names and comments can be other than ASCII, and nothing depends on those."""
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text), "utf-8-sig", "replace"), start=1):
        if number > _MAX_LINES:
            raise too_long(path)
        if stripped := line.strip():
            yield number, stripped


def split_key(line: str) -> tuple[str, str]:
    """A line of either format's header."""
    key, *value = line.split(maxsplit=1)
    return key, "".join(value)


def held_bits(marks: str, bits: Iterable[int]) -> int:
    """Any mark but a dot or a space is a press."""
    return sum(bit for mark, bit in zip(marks, bits, strict=False) if mark not in ". ")


def unzip(data: bytes, path: Path, is_wanted: Callable[[str], bool]) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            wanted = {each.filename: each for each in archive.infolist() if is_wanted(each.filename)}
            if sum(each.file_size for each in wanted.values()) <= MAX_MOVIE_BYTES:
                return {name: archive.open(each).read(each.file_size) for name, each in wanted.items()}
    except ZIP_FAULTS as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Copy it again.") from None
    raise too_long(path)


def as_array(frames: list[Frame]) -> NDArray[np.uint8]:
    return np.array(frames, np.uint8).reshape(-1, 3)
