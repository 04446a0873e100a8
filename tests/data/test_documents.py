import re
from typing import Literal

import msgspec
import pytest

from data.assignments import parse_value, split_setting, split_sweep
from data.documents import MAX_BYTES, convert, read_toml
from data.errors import InputError
from data.files import new_file


class Leg(msgspec.Struct):
    room: int
    exit: Literal["north", "south"] = "north"


class Plan(msgspec.Struct):
    name: str = ""
    share: float = 0
    legs: list[Leg] = []
    named: dict[str, Leg] = {}


def read_document(file, kind):
    return convert(read_toml(file), kind, str(file))


CLEAN = 'name = "é"\nshare = 1\n[[legs]]\nroom = 3\n'


@pytest.mark.parametrize("content", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.rstrip()])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (file := tmp_path / "plan [1].toml").write_bytes(content.encode())
    assert read_document(file, Plan) == Plan("é", 1.0, [Leg(3)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"shaer = 1", "unknown key 'shaer'. Did you mean 'share'?"),
        (b"[[legs]]\nroom = 1\n[[legs]]\nrom = 2", "at legs[1]: unknown key 'rom'. Did you mean 'room'?"),
        (b"[named.a]\nroom = 1\nexit = 'suoth'", "at named.a.exit: unknown choice 'suoth'. Did you mean 'south'?"),
        (b"share = nan", "at share: nan is not allowed"),
        (b"share = -inf", "at share: -inf is not allowed"),
        (b"share = " + b"9" * 30, "at share: the number is too large"),
        (b"share = '1'", "at share: Expected `float`, got `str`"),
        (b"[[legs]]", "at legs[0]: Missing key `room`"),
        (b"\nshare = 0,5", "line 2"),
        ("\nshare =\u00a00.5".encode(), r"in 'share =\xa00.5'"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (b"#" * (MAX_BYTES + 1), "over the limit"),
        (b"share = " + b"[" * 5000, "not valid TOML"),
        (b"share = " + b"9" * 5000, "not valid TOML"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, content, message):
    (file := tmp_path / "plan.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"plan.toml.*{re.escape(message)}"):
        read_document(file, Plan)


def test_settings_on_a_command_line():
    assert [parse_value(split_setting(f"a.b = {text}")[1]) for text in (".5", "false", "keep", "[-1, 1]")] == [
        *(0.5, False, "keep"),
        [-1, 1],
    ]
    assert split_sweep("k=0,-.1, strip,") == ("k", ["0", "-.1", "strip"])
    values = ["[-1,1]", "false", '{ a = ["x"], b = ["y"] }', '"a,b"']
    assert split_sweep(f"k={','.join(values)}") == ("k", values)
    with pytest.raises(InputError, match="KEY=A,B,C"):
        split_sweep("reward-hit")


def test_a_new_file_appears_whole_or_not_at_all_and_replaces_nothing_unasked(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(KeyboardInterrupt), new_file(path) as unfinished:
        unfinished.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(InputError, match="--force"), new_file(path) as unfinished:
        unfinished.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"
    with new_file(path, overwrite=True) as unfinished:
        unfinished.write_text("ours")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["ours"]
