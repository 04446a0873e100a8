"""Reads BizHawk's kind of .bk2, whose log names its columns in a first line."""

import hashlib
import re
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from data.errors import InputError
from replay.console.engine import Button
from replay.movies.movie import Command, Frame, Movie, as_array, held_bits, numbered_lines
from replay.zelda.games import Game

_PAD = ("Up", "Down", "Left", "Right", "Start", "Select", "B", "A")
_USUAL_COLUMNS = ("Reset", "Power", *(f"P{player} {name}" for player in (1, 2) for name in _PAD))
# For each part of a Frame, the bit of each column that belongs to it.
_PARTS: list[Mapping[str, int]] = [
    {"Reset": Command.RESET, "Power": Command.POWER},
    *({f"P{player} {name}": Button[name.upper()] for name in _PAD} for player in (1, 2)),
]


def parse_bizhawk(header: dict[str, str], log: bytes, path: Path) -> Movie:
    if header.get("PAL", "False").lower() not in ("false", "0"):
        raise InputError(f"{path} has PAL timing. Record it with the NTSC cartridge.")
    columns, frames = _USUAL_COLUMNS, []
    for number, line in numbered_lines(log, path):
        if line.startswith("LogKey:"):
            columns = tuple(filter(None, re.split("[#|]", line.removeprefix("LogKey:"))))
            if not _PARTS[1].keys() <= {*columns}:
                raise InputError(f"{path} was not played with a gamepad in the first port.")
        elif line.startswith("|"):
            if (frame := _parse_frame(line, columns)) is None:
                raise InputError(f"{path}, line {number} of its log: {line[:40]!r} is not a frame like |..|UDLRSsBA|.")
            frames.append(frame)
    # Whatever its key is called, it is one of three kinds, of the ROM with its header or without.
    checksum = (header.get("SHA1") or header.get("MD5") or "").lower().rpartition(":")[2]

    def is_for(game: Game) -> bool | None:
        sums = set()
        for image in game.body, game.rom:
            sums |= {hashlib.new(kind, image, usedforsecurity=False).hexdigest() for kind in ("sha1", "md5")}
            sums.add(f"{zlib.crc32(image):08x}")
        return checksum in sums if checksum else None

    return Movie(path, as_array(frames), None, header.get("GameName", ""), is_for)


@lru_cache(1024)
def _parse_frame(line: str, columns: tuple[str, ...]) -> Frame | None:
    marks = line.replace("|", "")
    if not len(_PAD) <= len(marks) <= len(columns) or "," in marks:  # commas follow the numbers of a light gun
        return None
    commands, first, second = (held_bits(marks, [part.get(name, 0) for name in columns]) for part in _PARTS)
    return commands, first, second
