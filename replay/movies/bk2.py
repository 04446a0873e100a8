"""Reads and writes stable-retro's .bk2 movies: a zip of a header, a line of buttons per frame, and a save state."""

import io
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from data.errors import InputError
from replay.console.engine import Button
from replay.movies.movie import MAX_MOVIE_BYTES, Frame, Movie, as_array, numbered_lines, split_key, too_long
from replay.movies.states import State, fields, one_frame_before
from replay.zelda.games import Game

_HEADER, _LOG, _STATE = "Header.txt", "Input Log.txt", "Core.bin"
_LETTERS = dict(zip("ABsSUDLR", Button, strict=True))
_FRAME = re.compile(r"\|[^|]*\|([.ABsSUDLR]{8})\|(?:([.ABsSUDLR]{8})\|)?")
_INTEGRATIONS = {"zelda": "LegendOfZeldaPRG0-Nes", "practice": "TriforcePractice-Nes"}
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, OSError, ValueError)
_TILE_SIZE = 16


def parse_bk2(data: bytes, path: Path) -> Movie:
    members = _unzip(data, path)
    if _HEADER not in members or _LOG not in members:
        raise InputError(f"{path} is a zip, but not a .bk2: it lacks {_HEADER} or {_LOG}. If it holds one, unzip it.")
    header = dict(split_key(line) for _, line in numbered_lines(members[_HEADER], path))
    if "BizHawk" in header.get("MovieVersion", ""):
        raise InputError(f"{path} is BizHawk's kind of .bk2, whose timing differs. Use stable-retro or FCEUX.")
    if (platform := header.get("Platform", "")).upper() != "NES":
        raise InputError(f"{path} is for the platform {platform[:40]!r}. Give a movie of the NES game.")
    if _STATE not in members:
        raise InputError(f"{path} holds no save state to start from. Record it in stable-retro with a `state`.")

    frames: list[Frame] = []
    for number, line in numbered_lines(members[_LOG], path):
        if line.startswith("|"):
            if (frame := _parse_frame(line)) is None:
                raise InputError(f"{path}, line {number} of {_LOG}: {line[:40]!r} is not a frame like |..|ARLDUSsB|.")
            frames.append(frame)
    frames[:1] = [(0, 0, 0)]  # the first line stands for the frame of `reset`, which ignores it
    state, name = np.frombuffer(members[_STATE], np.uint8), header.get("GameName", "")

    def is_for(game: Game) -> bool:
        if (sha1 := header.get("SHA1", "?")) != "?":  # stable-retro itself never fills it in
            return sha1.lower() == game.sha1
        if tiles := _tiles(state):  # an integration can have any name, but its pictures come from the ROM
            return 2 * sum(tile in game.rom for tile in tiles) > len(tiles)
        return game.name in name.lower()

    return Movie(path, as_array(frames), state, name, is_for)


def write_bk2(path: Path, game: Game, state: State, buttons: Iterable[int]) -> None:
    """A movie in which these frames' buttons follow this state."""
    header = f"MovieVersion Retro\nPlatform NES\nGameName {_INTEGRATIONS[game.name]}\nSHA1 {game.sha1}\n"
    names = "".join(f"P1 {button.name.title()}|" for button in Button)
    pads = ["".join(letter if held & bit else "." for letter, bit in _LETTERS.items()) for held in range(256)]
    lines = "".join(f"|..|{pads[held]}|\n" for held in [0, *buttons])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, header)
        archive.writestr(_LOG, f"[Input]\n{names}\n{lines}[/Input]")
        archive.writestr(_STATE, one_frame_before(state).tobytes())


def _unzip(data: bytes, path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            wanted = {each.filename: each for each in archive.infolist() if each.filename in (_HEADER, _LOG, _STATE)}
            if sum(each.file_size for each in wanted.values()) <= MAX_MOVIE_BYTES:
                return {name: archive.open(each).read(each.file_size) for name, each in wanted.items()}
    except _ZIP_FAULTS as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Copy it again.") from None
    raise too_long(path)


@lru_cache(1024)
def _parse_frame(line: str) -> Frame | None:
    if not (match := _FRAME.fullmatch(line)):
        return None
    first, second = (sum(bit for letter, bit in _LETTERS.items() if letter in pad) for pad in match.groups(""))
    return 0, first, second


def _tiles(state: State) -> set[bytes]:
    """The state's character tiles that are detailed enough to tell one game from another."""
    try:
        characters = fields(state[: 1 << 16])["CHRR"].tobytes()
    except (KeyError, struct.error):
        return set()
    tiles = {characters[start : start + _TILE_SIZE] for start in range(0, len(characters), _TILE_SIZE)}
    return {tile for tile in tiles if len(set(tile)) > 4}
