import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from data.errors import InputError
from data.reader import SAMPLES, open_trace
from data.rows import GRID_COLUMNS
from replay.transitions.scene import read_scene
from rewards import load_schemes
from rewards.export.tables import score_steps
from triforce_cli.inspector.episode import ScoredEpisode
from triforce_cli.inspector.session import Session
from triforce_cli.inspector.view import room_map, step_view
from triforce_cli.pictures.overlay import Overlay

TRACE = SAMPLES / "clumsy.parquet"
RIGHT, DOWN = "\x1b[C", "\x1b[B"


@pytest.fixture(scope="module")
def episode():
    return ScoredEpisode(open_trace(TRACE), 0, load_schemes(["flat", "pbrs"]))


@pytest.fixture(scope="module")
def scored():
    """The same episode's columns, by scheme."""
    table = score_steps(TRACE, ["flat", "pbrs"])
    first = table.filter(np.asarray(table["episode"]) == 0)
    return {name: first.filter(np.asarray(first["scheme"]) == name).to_pydict() for name in ("flat", "pbrs")}


def after(episode, *keys):
    session = Session(episode, 0)
    assert all(session.press(key) for each in keys for key in ([each] if each.startswith("\x1b") else each))
    return session


def text_of(view, width=80):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(view)
    return capture.get()


def test_each_step_adds_up_to_what_rescore_gives(episode, scored):
    for name, columns in scored.items():
        receipts = [episode.facts(step)["schemes"][name] for step in range(1, episode.last_step + 1)]
        assert [each["reward"] for each in receipts] == columns["reward"]
        assert [sum(each["terms"].values()) + each["clamp"] for each in receipts] == pytest.approx(columns["reward"])
        assert receipts[-1]["return"] == pytest.approx(sum(columns["reward"]))


def test_the_wavefront_agrees_with_the_recorded_distance(episode):
    for step in range(0, episode.last_step, 7):
        scene = read_scene(episode.rows, step)
        assert scene.distances[scene.link] == episode.rows.distance[step]


def test_the_map_shows_link_beside_what_hurt_him(episode):
    scene = read_scene(episode.rows, episode.find("damage")[0] - 1)
    lines = room_map(scene).plain.splitlines()
    row, column = divmod(scene.link, GRID_COLUMNS)
    assert lines[row][column] in "^v<>"
    assert {"E", "*"} & {mark for line in lines[max(row - 4, 0) : row + 5] for mark in line[max(column - 4, 0) :][:9]}


def test_a_cave_has_no_stairs_but_its_mouth_does(episode):
    inside = episode.find("room")[0]
    assert "cave" in episode.facts(inside)["place"]
    assert ["S" in room_map(read_scene(episode.rows, step)).plain for step in (0, inside)] == [True, False]


@pytest.mark.parametrize("schemes", [1, 5])
def test_the_video_panel_adds_up_to_its_total(episode, schemes):
    overlay = Overlay("title", ["flat"] * schemes)
    for step in range(episode.last_step):
        overlay.pay([episode.receipts[0][step]] * schemes)
    lines = ["".join(text for text, _ in line) for line in overlay.lines()]
    total, *parts = (float(line.split()[-1]) for line in takewhile(bool, lines[2:]))
    assert sum(parts) == pytest.approx(total, abs=0.005 * len(parts))
    assert any("more)" in line for line in lines) == (schemes == 5)


def test_with_no_route_the_list_shows_what_link_found(triforce, episode, write_trace):
    rows = episode.rows._replace(leg=0 * episode.rows.leg, found=np.full_like(episode.rows.found, 77))
    _, headings, _, line, *_ = triforce("inspect", write_trace(rows, guidance="none")).stdout.splitlines()
    assert (headings.split()[3], line.split()[3]) == ("found", "77")


def test_keys_jump_to_damage_terms_and_disagreements(episode, scored):
    hurt = (np.flatnonzero(scored["flat"]["penalty-lost-health"]) + 1).tolist()
    gaps = np.abs(np.subtract(scored["flat"]["reward"], scored["pbrs"]["reward"]))
    assert after(episode, RIGHT, RIGHT, DOWN, "h").step == 11
    assert after(episode, "dd").step == hurt[1]
    assert after(episode, "GD").step == [step for step in hurt if step < episode.last_step][-1]
    assert after(episode, "p").step == np.flatnonzero(scored["flat"]["reward-gained-sword"])[0] + 1
    assert after(episode, "/penalty-lost-healtg\x7fh\r", "nnN").step == hurt[1]
    assert after(episode, "/42\r").step == 42
    assert [gaps[after(episode, keys).step - 1] for keys in ("x", "xx")] == pytest.approx(sorted(gaps)[:-3:-1])
    assert after(episode, "]").episode.number == 1
    assert "Did you mean 'reward-hit'?" in text_of(after(episode, "/rewrd-hit\r").screen(), 200)


@pytest.mark.parametrize("schemes", [["flat", "pbrs"], ["flat", "scaled", "pbrs", "hybrid", "sparse"]])
def test_terms_stand_side_by_side_in_80_columns(schemes, scored):
    episode = ScoredEpisode(open_trace(TRACE), 0, load_schemes(schemes))
    step = episode.find("damage")[0]
    (line,) = (line for line in text_of(step_view(episode, step, 80)).splitlines() if "penalty-lost-health" in line)
    for columns in scored.values():
        assert f"{columns['penalty-lost-health'][step - 1]:+.3f}" in line


def test_a_step_that_is_not_there_is_named(episode):
    with pytest.raises(InputError, match=f"run from 0 to {episode.last_step}"):
        episode.check_step(10**6)


def test_it_lists_episodes_with_their_returns(triforce, scored):
    listed = json.loads(triforce("inspect", TRACE, "--json").stdout)["episodes"]
    assert [each["episode"] for each in listed] == open_trace(TRACE).episodes.number.tolist()
    assert listed[0]["returns"] == pytest.approx({name: sum(each["reward"]) for name, each in scored.items()})


def test_piped_it_prints_plain_text(triforce, episode, tmp_path):
    (tmp_path / "[red]\x1b[2J.toml").write_text('extends = "flat"')
    whole = triforce("inspect", TRACE, "--episode", 0, "--scheme", "[red]\x1b[2J.toml").stdout
    assert len(whole.splitlines()) == episode.last_step + 1
    assert "[red]?[2J" in whole
    found = triforce("inspect", TRACE, "--find", "damage", "--limit", 2).stdout
    assert [f"step {step} of" in found for step in episode.find("damage")[:3]] == [True, True, False]
    assert "\x1b" not in whole + found


def test_in_a_terminal_it_takes_keys_until_q(episode):
    terminal, other_end = pty.openpty()
    command = [Path(sys.executable).with_name("triforce"), "inspect", TRACE, "--episode", "0"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    with subprocess.Popen(command, env={**os.environ, "TERM": "xterm"}, **streams) as inspector:
        os.close(other_end)
        try:
            for wanted, keys in ((0, b"d"), (episode.find("damage")[0], b"q")):
                shown = b""
                while f"step {wanted} of".encode() not in shown:
                    shown += os.read(terminal, 65536)
                os.write(terminal, keys)
            with suppress(OSError):
                while os.read(terminal, 65536):  # until the other end closes
                    pass
            assert inspector.wait(30) == 0
        finally:
            inspector.kill()
            os.close(terminal)


@pytest.mark.slow
def test_without_an_episode_it_opens_the_first_that_has_what_was_asked_for(triforce):
    def opened(*options):
        found = json.loads(triforce("inspect", trace, "--json", *options).stdout)
        return [(found["episode"], step["step"]) for step in found["steps"]]

    trace = "samples/doors.parquet"
    steps = score_steps(trace).select(["episode", "step", "reward-gained-keys"]).to_pylist()
    late = next(row for row in steps if row["step"] == 700)
    paid = next(row for row in steps if row["reward-gained-keys"])
    assert late["episode"] > 0 and opened("--step", 700) == [(late["episode"], 700)]
    assert paid["episode"] > 0 and opened("--find", "reward-gained-keys")[0] == (paid["episode"], paid["step"])
    assert opened("--find", "reward-gained-raft") == []
    assert "has no step 9999" in triforce("inspect", trace, "--step", 9999, code=2).stderr
