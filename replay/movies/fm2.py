"""FCEUX's .fm2 and .fm3 movies: lines of `key value`, then a line or a binary record for each frame."""

import base64
import hashlib
import logging
import re
import uuid
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data.errors import InputError
from replay.movies.movie import Command, Frame, Movie, as_array, held_bits, numbered_lines, split_key
from replay.zelda.games import Game

_FRAME = re.compile(r"\|([0-9]{0,3})\|([^|]{8})\|(?:([^|]{8})?\|(?:[^|]*\|){0,3})?")
_LOG_START = re.compile(rb"[\r\n]\|")
_REMARKS = ("comment", "subtitle")  # FCEUX allows them among the frames
_UNPLAYABLE = {
    "savestate": "starts from one of FCEUX's save states, which stable-retro cannot load",
    "saveram": "starts from a saved game",
    "palFlag": "has PAL timing",
    "FDS": "is for the Famicom Disk System",
}
_GAMEPAD, _NOTHING = "1", "0"
_ALL_ONES = 1  # RAM at power-on, as stable-retro has it
_MARKS = ["".join(mark if held & 128 >> bit else "." for bit, mark in enumerate("RLDUTSBA")) for held in range(256)]


def parse_fm2(data: bytes, path: Path) -> Movie:
    start = _LOG_START.search(data)
    head, log = (data[: start.start()], data[start.end() :]) if start else (data, b"")
    header = dict(split_key(line) for _, line in numbered_lines(head, path))
    if header.get("version") != "3":
        raise InputError(
            f"{path} is neither a .bk2 (a zip) nor an .fm2 or .fm3 (UTF-8 text with the line `version 3`)."
        )
    for key, fault in _UNPLAYABLE.items():
        if header.get(key, "0") != "0":
            raise InputError(f"{path} {fault}. Record it from power-on, with the NTSC cartridge.")
    four_pads = header.get("fourscore", "0") != "0"
    ports = [header.get("port0", _GAMEPAD), header.get("port1", _NOTHING)]
    if not four_pads and ports not in ([_GAMEPAD, _GAMEPAD], [_GAMEPAD, _NOTHING]):
        raise InputError(f"{path} was not played with gamepads. `port0` must be 1, and `port1` 0 or 1.")
    if not re.fullmatch("[0-9]{1,10}|-1", length := header.get("length", "-1")):
        raise InputError(f"{path}: `length` must be a number of frames, not {length[:40]!r}.")

    wanted = None if length == "-1" else int(length)
    if header.get("binary", "0") != "0":
        frames = _binary_frames(log, 4 if four_pads else ports.count(_GAMEPAD))[:wanted]
    else:
        frames = _text_frames(data, path, wanted)
    if wanted is not None and len(frames) != wanted:
        logging.getLogger("triforce").info(f"{path} gives its length as {wanted:,} frames, and has {len(frames):,}.")
    checksum = header.get("romChecksum", "")

    def is_for(game: Game) -> bool | None:
        if not checksum.removeprefix("base64:").removeprefix("0x").strip("0A="):  # zero, in either notation
            return None
        digest = hashlib.md5(game.body, usedforsecurity=False).digest()
        return checksum == f"base64:{base64.b64encode(digest).decode()}" or checksum.lower() == f"0x{digest.hex()}"

    return Movie(path, frames, None, header.get("romFilename", ""), is_for)


def _binary_frames(log: bytes, pads: int) -> NDArray[np.uint8]:
    size = 1 + pads
    records = np.frombuffer(log, np.uint8, len(log) // size * size).reshape(-1, size)
    return np.pad(records, ((0, 0), (0, 1))) if pads == 1 else records[:, :3]


def _text_frames(data: bytes, path: Path, wanted: int | None) -> NDArray[np.uint8]:
    frames: list[Frame] = []
    for number, line in numbered_lines(data, path):
        if line.startswith(_REMARKS) or not (frames or line.startswith("|")):
            continue
        if (frame := _parse_frame(line)) is None:
            if wanted is not None and len(frames) >= wanted:  # the TAS editor keeps its own data after the frames
                break
            raise InputError(
                f"{path}, line {number}: {line[:40]!r} is not a frame like |0|RLDUTSBA|||. Mend or delete it."
            )
        frames.append(frame)
    return as_array(frames)


@lru_cache(1024)
def _parse_frame(line: str) -> Frame | None:
    if not (match := _FRAME.fullmatch(line)):
        return None
    first, second = (held_bits(pad or "", (128 >> column for column in range(8))) for pad in match.group(2, 3))
    return int(match[1] or 0) & (Command.RESET | Command.POWER).value, first, second


def write_fm2(path: Path, game: Game, buttons: Iterable[int]) -> None:
    """From power-on. It holds the ROM's checksum and none of its bytes."""
    digest = hashlib.md5(game.body, usedforsecurity=False).digest()
    frames = [f"|0|{_MARKS[held]}|||" for held in (0, *buttons)]  # stable-retro runs the first as it powers on
    header = {
        "version": 3,
        "emuVersion": 22020,
        "rerecordCount": 0,
        "palFlag": 0,
        "romFilename": game.name,
        "romChecksum": f"base64:{base64.b64encode(digest).decode()}",
        "guid": str(uuid.uuid4()).upper(),
        "fourscore": 0,
        "port0": _GAMEPAD,
        "port1": _NOTHING,
        "port2": _NOTHING,
        "NewPPU": 0,
        "RAMInitOption": _ALL_ONES,
    }
    path.write_text("\n".join([*(f"{key} {value}" for key, value in header.items()), *frames, ""]), encoding="ascii")
