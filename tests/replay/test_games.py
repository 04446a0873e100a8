import hashlib
import zipfile

import pytest

from data.errors import InputError
from replay.console.engines import choose_engine
from replay.zelda.games import MAX_ROM_SIZE, load_game

DUMPS = {
    "clean": lambda rom: rom,
    "no header": lambda rom: rom[16:],
    "NES 2.0 header": lambda rom: rom[:7] + b"\x08\x00\x00\x70\x07\x00\x00\x00\x01" + rom[16:],
    "junk in the header": lambda rom: rom[:7] + b"DiskDude!" + rom[16:],
    "title at the end": lambda rom: rom + b"A title".ljust(128),
}


@pytest.mark.parametrize("dump", DUMPS)
@pytest.mark.parametrize("zipped", [False, True])
def test_every_kind_of_dump_is_the_same_game(game, dump, zipped, tmp_path):
    path = tmp_path / "my [dump] é.bin"
    path.write_bytes(DUMPS[dump](game.rom))
    if zipped:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("readme.txt", "hello")
            archive.writestr("folder/game.nes", DUMPS[dump](game.rom))
    assert load_game(path) == game
    assert choose_engine("auto", game.verified) == "headless"


def test_a_wrong_file_gets_both_hashes(tmp_path):
    (tmp_path / "other.nes").write_bytes(b"NES\x1a" + bytes(12) + b"other game")
    with pytest.raises(InputError) as refusal:
        load_game(tmp_path / "other.nes")
    assert hashlib.sha1(b"other game").hexdigest() in str(refusal.value)
    assert "a12d74c73a0481599a5d832361d168f4737bbcf6" in str(refusal.value)


def test_a_named_rom_that_is_missing_never_falls_back(monkeypatch):
    monkeypatch.setenv("TRIFORCE_ROM", "nowhere.nes")
    with pytest.raises(InputError, match=r"no ROM file at nowhere\.nes"):
        load_game()


def test_a_zip_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("game.nes", bytes(MAX_ROM_SIZE + 1))
    with pytest.raises(InputError, match="over 4 MB"):
        load_game(tmp_path / "big.zip")


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD])
def test_a_damaged_zip_is_named_however_it_was_compressed(practice, method, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "game.zip", "w", method) as archive:
        archive.writestr("game.nes", practice.rom)
    path.write_bytes(path.read_bytes()[:44] + b"\xff" * 40 + path.read_bytes()[84:])
    with pytest.raises(InputError, match="cannot be unzipped"):
        load_game(path)
