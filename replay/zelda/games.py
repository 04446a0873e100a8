"""Finds a ROM, and tells which game it is by the hash of its body."""

import hashlib
import logging
import os
import zipfile
import zlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from data import bundled
from data.errors import InputError
from data.zips import ZIP_FAULTS

MAX_ROM_SIZE = 4 << 20
_MAGIC = b"NES\x1a"
_HEADER_SIZE = 16
_BANK_SIZE = 16384
_MMC1_WITH_BATTERY = 0x12


class Dungeon(msgspec.Struct, frozen=True):
    level: int
    entrance: int
    door_room: int  # on the overworld


class Revision(msgspec.Struct, frozen=True):
    name: str
    crc32: str
    sha1: str = ""  # where it is known
    verified: bool = False  # the headless engine has run it in lockstep with stable-retro


class Gift(msgspec.Struct, frozen=True):
    room: int
    prize: int


class GameFacts(msgspec.Struct, frozen=True):
    boot: str
    dungeons: tuple[Dungeon, ...]
    size: int = 0
    revisions: tuple[Revision, ...] = ()
    bundled: str = ""
    statues: int = 0  # where the ROM lists the statues that hide something
    gifts: tuple[Gift, ...] = ()  # for a game that has no tables of caves, cellars and triggers, and no item menu


class Game(msgspec.Struct, frozen=True):
    name: str
    facts: GameFacts
    rom: bytes  # with a clean header
    verified: bool

    @property
    def body(self) -> bytes:
        """The ROM without its header."""
        return self.rom[_HEADER_SIZE:]

    @property
    def is_whole(self) -> bool:
        """Whether it has the real game's tables and item menu."""
        return not self.facts.gifts

    @property
    def sha1(self) -> str:
        return hashlib.sha1(self.body).hexdigest()


@cache
def _catalogue() -> dict[str, GameFacts]:
    return msgspec.toml.decode(Path(__file__).with_name("games.toml").read_bytes(), type=dict[str, GameFacts])


def practice_game() -> Game:
    facts = _catalogue()["practice"]
    return Game("practice", facts, (bundled.FOLDER / facts.bundled).read_bytes(), verified=True)


def load_game(rom: str | Path | None = None) -> Game:
    """The game in `rom`, `TRIFORCE_ROM` or stable-retro's imported copy. With none of them, the practice cartridge."""
    named = rom or os.environ.get("TRIFORCE_ROM") or _imported_copy()
    if not named:
        logging.getLogger("triforce").info(
            "Using the practice cartridge. For the real game, pass --rom FILE or set TRIFORCE_ROM."
        )
        return practice_game()
    path = Path(named).expanduser()
    if not path.is_file():
        raise InputError(f"There is no ROM file at {path}. Check --rom and TRIFORCE_ROM.")
    bodies = [image[_HEADER_SIZE:] if image.startswith(_MAGIC) else image for image in _read_images(path)]
    for body in bodies:
        if game := _identify(body):
            return game
    body = max(bodies, key=len, default=b"")
    expected = _catalogue()["zelda"].revisions[0]
    raise InputError(
        f"{path} is not The Legend of Zelda (NES, USA). Give your own dump of that game.\n"
        f"  found    SHA-1 {hashlib.sha1(body).hexdigest()}, CRC-32 {zlib.crc32(body):08X}\n"
        f"  expected SHA-1 {expected.sha1}, CRC-32 {expected.crc32} (without the header)"
    )


def _imported_copy() -> Path | None:
    # Found by path, since importing stable-retro is slow.
    package = find_spec("stable_retro")
    copies = (
        Path(package.origin).parent.glob("data/*/LegendOfZelda*-Nes*/rom.nes") if package and package.origin else ()
    )
    return min(copies, default=None)


def _read_images(path: Path) -> list[bytes]:
    too_large = InputError(f"{path} holds over {MAX_ROM_SIZE >> 20} MB, too much for a NES game. Give the ROM alone.")
    if path.stat().st_size > MAX_ROM_SIZE:
        raise too_large
    if not zipfile.is_zipfile(path):
        return [path.read_bytes()]
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ROM_SIZE:
                raise too_large
            return [archive.read(member) for member in archive.infolist()]
    except ZIP_FAULTS as error:
        raise InputError(f"{path} cannot be unzipped ({error}). Give the .nes file itself.") from error


def _identify(body: bytes) -> Game | None:
    for name, facts in _catalogue().items():
        program = body[: facts.size]  # some dumps end in a title or padding
        for revision in facts.revisions:
            same_crc = f"{zlib.crc32(program):08X}" == revision.crc32
            if same_crc and revision.sha1 in ("", hashlib.sha1(program).hexdigest()):
                header = _MAGIC + bytes([facts.size // _BANK_SIZE, 0, _MMC1_WITH_BATTERY])
                return Game(name, facts, header.ljust(_HEADER_SIZE, b"\0") + program, revision.verified)
    practice = practice_game()
    return practice if body.startswith(practice.body) else None
