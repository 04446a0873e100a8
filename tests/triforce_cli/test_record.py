import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from triforce_cli.tables import rate

COLUMNS = {"episode", "step", "action", "ram", "buttons", "terminated", "truncated"}


def test_record_makes_a_small_trace_that_its_summary_describes(triforce, tmp_path, game):
    (tmp_path / "game.nes").write_bytes(game.rom)
    summary = json.loads(triforce("record", "--steps", 5000, "--rom", "game.nes", "--json").stdout)
    table = pq.read_table(tmp_path / summary["path"])
    assert set(table.column_names) >= COLUMNS
    assert (summary["game"], summary["engine"], summary["steps"]) == (game.name, "headless", 5000)
    assert table.num_rows == 5000 + summary["episodes"]
    assert summary["frames"] == sum(map(len, table["buttons"].to_pylist()))
    assert summary["wins"] == table["ending"].to_pylist().count("win")
    assert (tmp_path / summary["path"]).stat().st_size <= 200 * 5000


def test_with_no_rom_it_says_so_and_never_overwrites(triforce, tmp_path):
    assert "practice cartridge" in triforce("record", "--episodes", 1).stderr
    (first,) = (tmp_path / "traces").iterdir()
    content = first.read_bytes()
    triforce("record", "--episodes", 1)
    triforce("record", "--episodes", 1, "--out", first, code=2)
    assert len(list((tmp_path / "traces").iterdir())) == 2
    assert first.read_bytes() == content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scenario", "dungon1"], "Did you mean 'dungeon1'"),
        (["--policy", "giude"], "Did you mean 'guide'"),
        (["--engine", "retor"], "Did you mean 'retro'"),
        (["--steps", 1, "--episodes", 1], "Give one"),
        (["--mistakes", "nan"], "--mistakes"),
        (["--out", "."], "is a folder"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(triforce, tmp_path, arguments, message):
    assert message in triforce("record", *arguments, code=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_recording_keeps_what_it_played(triforce, tmp_path, stop):
    command = [Path(sys.executable).with_name("triforce"), "record", "--steps", "5000000", "--workers", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.rglob("*.parquet")):
            time.sleep(0.05)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    scored = triforce("rescore", "--json")
    assert "samples" not in scored.stderr
    assert json.loads(scored.stdout)["steps"] > 0


def test_a_full_disk_is_a_short_error(triforce):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    triforce("record", "--episodes", 1)  # so that no compiled code has to be saved
    assert "Error" in triforce("record", "--steps", 5000, code=2, preexec_fn=small_disk).stderr
    assert json.loads(triforce("rescore", "--json").stdout)["episodes"] == 1


@pytest.mark.slow
def test_a_name_that_is_not_utf_8_works_or_is_named(triforce, tmp_path):
    name = os.fsdecode("é".encode("latin-1"))
    (tmp_path / f"{name}.toml").write_text('extends = "flat"')
    triforce("rescore", "--scheme", f"{name}.toml", "--per-step", "steps.parquet")
    (tmp_path / "steps.parquet").rename(tmp_path / f"{name}.parquet")
    for command in ["rescore", f"{name}.parquet"], ["record", "--out", f"{name}/new.parquet"]:
        assert "is not UTF-8. Rename" in triforce(*command, code=2).stderr


def test_an_episode_that_was_cut_off_is_neither_a_win_nor_a_loss(triforce):
    options = "record", "--scenario=sword", "--seed=1", "--mistakes=0"
    two = json.loads(triforce(*options, "--episodes=2", "--json").stdout)
    cut = json.loads(triforce(*options, "--steps", two["steps"] + 3, "--json").stdout)
    assert (cut["episodes"], cut["finished"], cut["wins"]) == (3, 2, 2)
    assert "Wins: 2 of 2 (100%), and 1 cut off" in triforce(*options, "--steps", two["steps"] + 3).stdout
    brief = triforce(*options, "--steps", 3, "--out", "a b.parquet")
    assert "No episode finished: 1 cut off" in brief.stdout and "rescore 'a b.parquet'" in brief.stderr


@pytest.mark.slow
def test_a_policy_that_meets_another_game_says_so(triforce):
    assert "learnt the zelda game" in triforce("record", "--policy=pretrained", "--steps=5").stderr
    assert "is shown the way" in triforce("record", "--policy=pretrained", "--guidance=rewards", code=2).stderr


@pytest.mark.parametrize(
    ("count", "out_of", "text"),
    [
        (199, 200, "199 of 200 (99.5%)"),
        (0, 0, "-"),
        (1, 10**5, "1 of 100,000 (<0.1%)"),
        (9999, 10**4, "9,999 of 10,000 (>99.9%)"),
    ],
)
def test_only_all_is_100_percent_and_only_none_is_0(count, out_of, text):
    assert rate(count, out_of) == text
