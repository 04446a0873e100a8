"""Input past a stated limit is refused under a memory cap that taking it in would break."""

import os
import resource
import shutil
import zipfile
from pathlib import Path

import pytest

RUN = Path(__file__).parents[1] / "training" / "run-v1"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # each thread's stack counts against the cap
MANY = ",".join(map(str, range(501)))


def vast(path):
    with path.open("wb") as file:
        file.truncate(8 << 30)  # sparse, so it takes no room


def vast_in_run(name):
    return lambda path: vast(shutil.copytree(RUN, path) / name)


def text(content):
    return lambda path: path.write_text(content)


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("Input Log.txt", bytes(65 << 20))


@pytest.fixture
def capped(triforce):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    return lambda command: triforce(*command.split(), code=2, preexec_fn=cap, env=os.environ | ONE_THREAD).stderr


@pytest.mark.parametrize(
    ("command", "make", "message"),
    [
        ("schemes input", vast, "limit of 256 KB"),
        ("schemes input", text("a." * 100_000 + "a = 1"), "over 32 parts"),
        ("schemes input", text("[heads]\n" + "".join(f"h{i} = []\n" for i in range(9999))), "<= 256"),
        ("schemes --terms input", vast, "limit of 256 KB"),
        ("record --scenario input", vast, "limit of 256 KB"),
        ("record --scenario input", text("goal.legs = 1\nroute = [" + "{ room = 0 }," * 1025 + "]"), "<= 1024"),
        ("record --rom input", vast, "over 4 MB"),
        ("record --rom input", zipped, "over 4 MB"),
        ("import input", vast, "1,000,000 frames and 64 MB"),
        ("import input", zipped, "1,000,000 frames and 64 MB"),
        ("rescore input", vast, "not a Parquet file"),
        ("report input", vast_in_run("settings.json"), "limit of 4,096 KB"),
        ("record --policy input", vast_in_run("policy.safetensors"), "is damaged"),
        (f"rescore --sweep reward-hit={MANY}", text(""), "limit of 500"),
        ("train --seeds 1000000000", text(""), "limit of 1,000 runs"),
        ("train --set consoles=4096 --set rollout=4096", text(""), "at most 1,048,576"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_too_much_is_refused_by_its_limit(capped, tmp_path, command, make, message):
    make(tmp_path / "input")
    assert message in capped(command)


@pytest.mark.slow
def test_running_out_of_memory_is_a_short_error(capped, tmp_path):
    (tmp_path / "greedy.py").write_text(
        "from rewards import term\n@term(amount=1)\ndef greedy(steps): return bytearray(8 << 30)"
    )
    assert "greedy.py, line 3: MemoryError" in capped("rescore --terms greedy.py --workers 1")
    assert "Memory ran out" in capped("train --scenario sword --workers 1 --set consoles=256 --set rollout=4096")


def test_a_cache_that_cannot_be_written_names_the_cure(triforce, tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")}
    for command in "rescore", "record":
        assert "Set XDG_CACHE_HOME" in triforce(command, code=2, env=environment).stderr
