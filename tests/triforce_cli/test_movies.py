import csv
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image, ImageGrab, ImageSequence

from data.batches import concatenate_rows
from data.errors import InputError
from data.extras import import_extra
from data.reader import open_trace
from data.rows import Ending
from data.writer import TraceWriter
from replay.console.engine import Button
from replay.env.environment import trace_info
from replay.env.policies import guide
from replay.env.recording import play
from replay.movies.reenactment import Reenactment
from replay.transitions import Tracker
from replay.zelda.actions import Objective, action_name
from replay.zelda.tasks.scenario import load_scenario
from rewards import load_scheme
from rewards.export.datasets import write_minari
from rewards.export.tables import score_steps
from rewards.scoring.receipts import Receipt
from triforce_cli.commands.export import export
from triforce_cli.pictures.overlay import SIZE, Overlay

GREEN = (96, 222, 128)


@pytest.fixture(scope="module")
def trace(practice, tmp_path_factory):
    scenario = load_scenario("sword", practice)
    path = tmp_path_factory.mktemp("movies") / "sword [é].parquet"
    with TraceWriter(path, trace_info(practice, scenario, "guide", 0)) as writer:
        writer.write(concatenate_rows([*play(practice, scenario, guide(0.1), seed=0, episodes=2, workers=1)]))
    return open_trace(path)


def screen_after(trace, episode, step):
    with closing(Reenactment(trace, trace.episode(episode))) as reenactment:
        frames = len([*reenactment.frames(step)])
        return reenactment.screen().repeat(2, axis=0).repeat(2, axis=1), frames


def test_a_gif_shows_the_game_beside_its_rewards(triforce, trace, tmp_path):
    triforce("export", trace.path, "--out", "a.GIF", "--episode", 1, "--steps", ":6", "--scheme", "pbrs")
    screen, frames = screen_after(trace, 1, 6)
    with Image.open(tmp_path / "a.GIF") as gif:
        pictures = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
        assert gif.info["duration"] == 50
    assert len(pictures) == -(-frames // 3) + 40
    assert (pictures[-1][:, :480] == screen).all()
    assert [(each[:, 480:] == GREEN).all(axis=2).any() for each in (pictures[0], pictures[-1])] == [False, True]


@pytest.mark.slow
def test_an_mp4_shows_the_same(triforce, trace, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg", reason="needs the video extra")
    triforce("export", trace.path, "--out", "-a b.mp4", "--episode", 1, "--steps", "6:6")
    facts, *pictures = ffmpeg.read_frames(str(tmp_path / "-a b.mp4"))
    last = np.frombuffer(pictures[-1], np.uint8).reshape(*SIZE[::-1], 3)
    assert (facts["fps"], facts["size"]) == (60, SIZE)
    assert np.abs(last[:, :480].astype(int) - screen_after(trace, 1, 6)[0]).mean() < 8


@pytest.mark.slow
def test_an_mp4_that_does_not_fit_on_the_disk_is_not_left_behind(triforce, trace, tmp_path):
    pytest.importorskip("imageio_ffmpeg", reason="needs the video extra")
    screen_after(trace, 0, 1)  # so that nothing remains to be compiled and cached

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    done = triforce("export", trace.path, "--out", "a.mp4", "--steps", ":9", code=2, preexec_fn=limit_files)
    assert "could not finish the video" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_panel_shows_what_was_just_paid_and_the_sums():
    overlay = Overlay("title", ["mine"])
    overlay.pay([Receipt(1.0, {"reward-hit": 1.25}, {}, -0.25)])
    for _ in range(6):
        overlay.pay([Receipt(-0.5, {"penalty-miss": -0.5}, {}, 0.0)])
    assert ["".join(text for text, _ in line).split() for line in overlay.lines()[2:6]] == [
        ["mine", "-2.00"],
        ["(clamp)", "-0.25"],
        ["penalty-miss", "-0.50", "-3.00"],
        ["reward-hit", "+1.25"],
    ]


def test_a_bk2_comes_back_as_a_trace_that_has_no_start_to_film(triforce, trace, tmp_path):
    exported = json.loads(triforce("export", trace.path, "--out", "my run.bk2", "--json").stdout)
    result = json.loads(triforce("import", "my run.bk2", "--json").stdout)
    assert result["path"] == "traces/my run.parquet"
    assert (result["game"], result["episodes"], result["frames"]) == ("practice", 1, exported["frames"])
    assert "came from a movie" in triforce("export", "--out", "a.gif", code=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my run.bk2", "traces"]


def test_csv_holds_the_scores_and_no_formulas(triforce, trace, tmp_path):
    shutil.copy(trace.path, tmp_path / "=1+1,é.parquet")
    (tmp_path / "@mine.toml").write_text('extends = "flat"')
    triforce("export", "=1+1,é.parquet", "--out", "a.csv", "--scheme", "@mine.toml")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {(row["trace"], row["scheme"]) for row in rows} == {("'=1+1,é.parquet", "'@mine")}
    assert [float(row["reward"]) for row in rows] == score_steps(trace.path, "flat")["reward"].to_pylist()


def test_minari_loads_the_data_set(triforce, trace, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari", reason="needs the minari extra")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    triforce("export", trace.path, "--minari", "triforce/sword-v0", "--scheme", "pbrs")
    assert "already exists" in triforce("export", trace.path, "--minari", "triforce/sword-v0", code=2).stderr
    dataset, rows = minari.load_dataset("triforce/sword-v0"), trace.episode(1)
    assert dataset.total_episodes == 2
    assert (dataset[1].observations == rows.ram).all()
    assert dataset[1].actions.tolist() == rows.action[1:].tolist()
    assert dataset[1].rewards.tolist() == load_scheme("pbrs").score(Tracker().advance(rows)).total.tolist()
    assert np.flatnonzero(dataset[1].terminations).tolist() == [len(rows.step) - 2]

    with dataset.recover_environment() as env:
        assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
        env.reset(seed=trace.info.seed)
        first, _ = env.reset()
        observations, rewards, *_ = zip(*map(env.step, dataset[1].actions), strict=True)
    assert (np.array([first, *observations]) == rows.ram).all() and list(rewards) == dataset[1].rewards.tolist()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        (None, {}, "Say what to write"),
        ("a.avi", {}, "chooses the format"),
        ("taken.gif", {}, "--force"),
        ("a.gif", {"steps": "9:3"}, "ends before it starts"),
        ("a.gif", {"episode": 7}, "has no episode 7"),
        ("a.csv", {"episode": 0}, "hold every episode"),
    ],
)
def test_export_refuses_what_it_cannot_do_and_leaves_nothing(trace, tmp_path, name, options, cause):
    (tmp_path / "taken.gif").write_text("mine")
    with pytest.raises(InputError, match=cause):
        export([trace.path], out=name and tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(InputError, match=r'pip install "\.\[video\]"'):
        import_extra("imageio_ffmpeg", extra="video", purpose="An MP4")


@pytest.fixture
def pygame():
    return pytest.importorskip("pygame", reason="needs the play extra")


@pytest.fixture
def display(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    # Or it would restart after each screenshot, and refuse a window that came just then.
    command = ["Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", "900x500x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
        yield os.environ["DISPLAY"]
        server.terminate()


def wait_to_see(colour, display, player):
    deadline = time.monotonic() + 300
    while not (np.asarray(ImageGrab.grab(xdisplay=display))[:, 520:] == colour).all(axis=2).any():
        assert player.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


def test_a_person_plays_in_a_window_and_sees_rewards(pygame, display, tmp_path):
    command = [
        Path(sys.executable).with_name("triforce"),
        "record",
        "--policy",
        "human",
        "--out",
        "me.parquet",
        "--json",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as player:
        try:
            wait_to_see((255, 208, 88), display, player)
            subprocess.run(["xdotool", "mousemove", "450", "250", "keydown", "Up"], check=True)
            wait_to_see(GREEN, display, player)  # walking towards the cave pays
            subprocess.run(["xdotool", "keyup", "Up", "key", "Escape"], check=True)
            result = json.loads(player.communicate(timeout=60)[0])
        finally:
            player.kill()
    trace = open_trace(tmp_path / "me.parquet")
    rows = trace.episode(0)
    assert (result["episodes"], result["steps"], trace.info.policy) == (1, len(rows.step) - 1, "human")
    assert action_name(rows.action[1]) == "move N"
    assert rows.objective[0] == Objective.STAIRS and rows.distance[1] == rows.distance[0] - 1
    assert rows.ending[-1] == Ending.STOPPED
    assert screen_after(trace, 0, None)[1] == result["frames"]  # it plays again, frame for frame


def test_a_display_that_cannot_be_opened_is_a_short_error(pygame, monkeypatch):
    from triforce_cli.pictures.window import Window

    monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="Cannot open a window"):
        Window("title", [load_scheme("flat")])


def test_a_pad_and_a_quick_tap_press_buttons(pygame, monkeypatch):
    from triforce_cli.pictures.window import Window

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    screen = np.zeros((224, 240, 3), np.uint8)
    with closing(Window("title", [load_scheme("flat")])) as window:

        def after(*events):
            for kind, details in events:
                pygame.event.post(pygame.event.Event(kind, details))
            window.watch(screen)
            return window.buttons()

        pygame.event.post(pygame.event.Event(pygame.CONTROLLERBUTTONDOWN, button=pygame.CONTROLLER_BUTTON_A))
        window.get_ready(screen)
        stick = {"axis": pygame.CONTROLLER_AXIS_LEFTX}
        assert after((pygame.CONTROLLERAXISMOTION, {**stick, "value": -30_000})) == Button.A | Button.LEFT
        assert after((pygame.KEYDOWN, {"key": pygame.K_RIGHT})) == Button.A
        assert after((pygame.CONTROLLERAXISMOTION, {**stick, "value": -900})) == Button.A | Button.RIGHT
        tap = [(kind, {"key": pygame.K_z}) for kind in (pygame.KEYDOWN, pygame.KEYUP)]
        assert after(*tap) & Button.B
        assert not after() & Button.B


def test_playing_without_a_display_says_so(pygame, triforce, tmp_path):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    if sys.platform != "linux" or Path("/dev/dri").exists():
        pytest.skip("this machine may have a screen that SDL finds by itself")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    assert "needs a display" in triforce("record", "--policy", "human", code=2, env=environment).stderr
    assert not list(tmp_path.rglob("*.parquet*"))


def test_minari_measures_its_folder_no_more_often_for_more_episodes(sample_traces, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari", reason="needs the minari extra")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    storage = minari.dataset.minari_storage.MinariStorage
    with patch.object(storage, "get_size", autospec=True, side_effect=storage.get_size) as measured:
        _, episodes, _ = write_minari(sample_traces[:2], load_scheme("flat"), "many-v0")
    assert measured.call_count < 4 < episodes
    assert minari.load_dataset("many-v0").storage.metadata["dataset_size"] > 0
