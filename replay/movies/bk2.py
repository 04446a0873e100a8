"""Reads .bk2 movies, and writes stable-retro's: a zip of a header, a line of buttons per frame, and a save state."""

import re
import struct
import zipfile
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from data.errors import InputError
from replay.console.engine import Button
from replay.movies.bizhawk import parse_bizhawk
from replay.movies.movie import Frame, Movie, as_array, numbered_lines, split_key, unzip
from replay.movies.states import State, fields, one_frame_before
from replay.zelda.games import Game

_HEADER, _LOG, _STATE = "Header.txt", "Input Log.txt", "Core.bin"
_STARTS = ("Core.bin", "CoreText", "MovieSaveRam")  # what the names of a start other than power-on begin with
_LETTERS = dict(zip("ABsSUDLR", Button, strict=True))
_FRAME = re.compile(r"\|[^|]*\|([.ABsSUDLR]{8})\|(?:([.ABsSUDLR]{8})\|)?")
_INTEGRATIONS = {"zelda": "LegendOfZeldaPRG0-Nes", "practice": "TriforcePractice-Nes"}
_TILE_SIZE = 16


def parse_bk2(data: bytes, path: Path) -> Movie:
    members = unzip(data, path, lambda name: name in (_HEADER, _LOG) or name.startswith(_STARTS))
    if _HEADER not in members or _LOG not in members:
        raise InputError(f"{path} is a zip, but neither a .bk2 nor one that holds a .bk2, an .fm2 or an .fm3.")
    header = dict(split_key(line) for _, line in numbered_lines(members[_HEADER], path))
    if (platform := header.get("Platform", "")).upper() != "NES":
        raise InputError(f"{path} is for the platform {platform[:40]!r}. Give a movie of the NES game.")
    if "BizHawk" in header.get("MovieVersion", ""):
        if any(name.startswith(_STARTS) for name in members):
            raise InputError(f"{path} starts from BizHawk's save state or a saved game. Record it from power-on.")
        return parse_bizhawk(header, members[_LOG], path)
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

    def is_for(game: Game) -> bool | None:
        if (sha1 := header.get("SHA1", "?").lower()) == game.sha1:  # stable-retro itself never fills it in
            return True
        if tiles := _tiles(state):  # an integration can have any name, but its pictures come from the ROM
            has_its_pictures = 2 * sum(tile in game.rom for tile in tiles) > len(tiles)
            return None if has_its_pictures and sha1 != "?" else has_its_pictures  # it may be another revision
        return sha1 == "?" and game.name in name.lower()

    return Movie(path, as_array(frames), state, name, is_for, needs_its_rom=True)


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
    except KeyError, struct.error:
        return set()
    tiles = {characters[start : start + _TILE_SIZE] for start in range(0, len(characters), _TILE_SIZE)}
    return {tile for tile in tiles if len(set(tile)) > 4}
