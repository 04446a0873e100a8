import base64
import hashlib
import json
import zipfile

import pytest
import stable_retro
from hypothesis import given, settings
from hypothesis import strategies as st

from data.errors import InputError
from replay.console.emulator import MASK_ORDER, Emulator
from replay.console.engine import Button
from replay.movies.importing import game_for, movie_rows, read_movie
from replay.movies.movie import MAX_MOVIE_BYTES, MAX_MOVIE_FRAMES
from replay.movies.states import fields
from replay.zelda.games import practice_game

DIGEST = hashlib.md5(practice_game().rom[16:]).digest()
HEADER = (
    f"version 3\nemuVersion 22020\nromFilename Zoë's\nromChecksum base64:{base64.b64encode(DIGEST).decode()}\n"
    "palFlag 0\nfourscore 0\nport0 1\nport1 1\nport2 0\n"
)
LOG = "|0|R......A|........||\n|1|...U.S..|.......A||\n|2|.LD.T.B.|........||\n"
FRAMES = [
    [0, Button.RIGHT | Button.A, 0],
    [1, Button.UP | Button.SELECT, Button.A],
    [2, Button.LEFT | Button.DOWN | Button.START | Button.B, 0],
]
BIZHAWK = {
    "Header.txt": f"MovieVersion BizHawk v2.0.0\nPlatform NES\nSHA1 {practice_game().sha1.upper()}\nCore NesHawk\n",
    "Input Log.txt": "[Input]\nLogKey:#Power|Reset|"
    + "".join(f"#P{n} Up|P{n} Down|P{n} Left|P{n} Right|P{n} Start|P{n} Select|P{n} B|P{n} A|" for n in (1, 2))
    + "\n|..|...R...A|........|\n|.r|U....s..|.......A|\n|P.|.DL.S.B.|........|\n[/Input]\n",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("movies") / "a [movie] é"

    def read_content(content):
        if isinstance(content, dict):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, member in content.items():
                    if member is not None:
                        archive.writestr(name, member)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_movie(path)

    return read_content


@pytest.fixture(scope="module")
def bk2(tmp_path_factory, practice):
    """Written by stable-retro itself: each button in turn, from just after the title screen."""
    path = tmp_path_factory.mktemp("movies") / "theirs.bk2"
    emulator = Emulator(practice.rom)
    for buttons in [0] * 20 + [Button.START] + [0] * 9:
        emulator.frame(buttons)
    movie = stable_retro.Movie(str(path), True, 1)
    movie.configure("AnyName-Nes", emulator.core)
    movie.set_state(emulator.core.get_state())
    for held in [0, *Button]:
        for index, button in enumerate(MASK_ORDER):
            movie.set_key(index, bool(held & button), 0)
        movie.step()
    movie.close()
    del emulator
    return path


@pytest.fixture(scope="module")
def members(bk2):
    with zipfile.ZipFile(bk2) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    "content",
    [
        HEADER + LOG,
        (HEADER + LOG).replace("\n", "\r\n").encode("utf-8-sig"),
        (HEADER + LOG).replace("\n", "\r").encode("cp1252"),
        (HEADER + LOG).replace("\n", " \n\n").strip(),
        HEADER + "|0|x      x|        ||\ncomment a | b\n|1|   x x  |       x||\n|2| xx x x |        ||\n",
        HEADER.replace("fourscore 0", "fourscore 1") + LOG.replace("||", "|RLDUTSBA|RLDUTSBA||"),
        HEADER.replace(f"base64:{base64.b64encode(DIGEST).decode()}", f"0x{DIGEST.hex().upper()}") + LOG,
        HEADER + "length 3\n" + LOG + "the TAS editor's data",
        (HEADER + "binary 1\nlength 3\n|").encode() + b"".join(map(bytes, FRAMES)) + b"the TAS editor's data",
        HEADER + "length 2\n" + LOG,
        HEADER + "length 5\n" + LOG,
        HEADER + LOG.replace("|0|", "||").replace("||\n", "|\n"),
        HEADER.replace(base64.b64encode(DIGEST).decode(), "").replace("base64:", "0") + LOG,
        {"runs/Run.FM3": HEADER + LOG, "__MACOSX/runs/._Run.FM3": "x", "readme.txt": ""},
        BIZHAWK,
    ],
    ids=[
        "plain",
        "windows",
        "old-mac",
        "spacing",
        "any-mark",
        "four-pads",
        "hex",
        "length",
        "binary",
        "short",
        "long",
        "other-recorder",
        "no-checksum",
        "zipped",
        "bizhawk",
    ],
)
def test_a_movie_reads_the_same_however_it_was_saved(read, content):
    movie = read(content)
    assert movie.frames.tolist() == FRAMES
    assert game_for(movie).name == "practice"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "neither a .bk2"),
        ((HEADER + LOG).encode("utf-16"), "UTF-8"),
        (HEADER + LOG[:-9], "line 12"),
        (HEADER + "length many\n" + LOG, "`length`"),
        (HEADER + "savestate base64:AAAA\n" + LOG, "save states"),
        (HEADER.replace("palFlag 0", "palFlag 1") + LOG, "PAL"),
        (HEADER.replace("port1 1", "port1 2") + LOG, "gamepads"),
        (HEADER.replace("base64:", "base64:A") + LOG, 'another ROM, which it calls "Zoë\'s"'),
        (HEADER + "|0|........|........||\n" * 40, "never reaches play: in its 40 frames"),
        (HEADER, "never reaches play"),
        ({"a.fm2": HEADER + LOG, "b.fm2": HEADER + LOG}, "2 movies"),
        ({"notes.txt": ""}, "neither a .bk2 nor"),
        (BIZHAWK | {"Core.bin.zst": "x"}, "from power-on"),
        (BIZHAWK | {"Input Log.txt": "LogKey:#Power|#P1 Fire|\n"}, "gamepad"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_an_fm2_that_cannot_be_imported_says_why(read, content, cause):
    with pytest.raises(InputError, match=cause):
        movie = read(content)
        list(movie_rows(movie, game_for(movie)))


def test_a_movie_of_another_revision_plays_with_a_warning(read, zelda_rom, caplog):
    with caplog.at_level("INFO", "triforce"):
        assert game_for(read(HEADER.replace("base64:", "base64:B") + LOG), zelda_rom).name == "zelda"
    assert "may drift" in caplog.text


def test_a_movie_that_walks_into_a_wall_is_said_to_have_drifted(triforce, tmp_path):
    def drift(*parts):
        frames = [("........", 21), ("....T...", 1), ("........", 30), *parts]
        (tmp_path / "a.fm2").write_text(HEADER + "".join(f"|0|{pad}|........||\n" * count for pad, count in frames))
        return json.loads(triforce("import", "a.fm2", "--json").stdout)["drift"]

    assert drift(*[(".L......", 30), ("R.......", 30)] * 15) is None
    found = drift(("........", 70), ("..D.....", 900))
    assert found["episode"] == 0 and 10 < found["step"] < 40


def test_a_bk2_from_stable_retro_gives_its_buttons_and_is_known_by_its_pictures(bk2):
    movie = read_movie(bk2)
    assert movie.frames[:, 1].tolist() == [0, *Button]
    assert game_for(movie).name == "practice"


def test_a_bk2_of_the_practice_cartridge_is_not_for_zelda(bk2, zelda):
    assert not read_movie(bk2).is_for(zelda)


def test_a_bk2_with_other_pictures_is_for_another_rom(read, members):
    state = read(members).state.copy()
    fields(state)["CHRR"][:] ^= 0x5A
    with pytest.raises(InputError, match="another ROM, which it calls 'AnyName-Nes'"):
        game_for(read(members | {"Core.bin": state.tobytes()}))


@pytest.mark.parametrize(
    ("member", "old", "new", "cause"),
    [
        ("Header.txt", b"NES", b"GEN", "platform 'GEN'"),
        ("Input Log.txt", b"|........|", b"|....|", "line 3 of Input Log.txt"),
        ("Core.bin", b"JAMM", b"JAM2", "save state that is damaged"),
        ("Core.bin", b"BFRS", b"BFRS.", "save state that is damaged"),
        ("Core.bin", None, None, "no save state"),
    ],
)
def test_a_bk2_that_cannot_be_imported_says_why(read, members, member, old, new, cause):
    with pytest.raises(InputError, match=cause):
        movie = read(members | {member: old and members[member].replace(old, new)})
        list(movie_rows(movie, game_for(movie)))


def test_movies_past_the_limits_are_refused(read, members, tmp_path):
    with (tmp_path / "large.fm2").open("wb") as file:
        file.truncate(MAX_MOVIE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit"):
        read_movie(tmp_path / "large.fm2")
    for content in (
        members | {"Input Log.txt": bytes(MAX_MOVIE_BYTES)},
        (HEADER + "binary 1\n|").encode() + bytes(3 * MAX_MOVIE_FRAMES + 3),
        HEADER + "\n" * 2 * MAX_MOVIE_FRAMES,
    ):
        with pytest.raises(InputError, match="past the limit"):
            read(content)


EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), min_size=1, max_size=4)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(target=st.sampled_from(["text", "binary", "zip", "Header.txt", "Input Log.txt", "Core.bin"]), edits=EDITS)
def test_a_damaged_movie_is_read_or_refused_but_never_crashes(read, bk2, members, practice, target, edits):
    files = {
        "text": (HEADER + LOG).encode(),
        "binary": (HEADER + "binary 1\n|abcdef").encode(),
        "zip": bk2.read_bytes(),
    }
    data = (files | members)[target]
    for where, removed, added in edits:
        start = int(where * len(data))
        data = data[:start] + added + data[start + removed :]
    try:
        movie = read(data if target in files else members | {target: data})
    except InputError as error:
        assert "a [movie] é" in str(error)
    else:
        assert movie.frames.shape[1] == 3
        assert movie.is_for(practice) in (True, False, None)
