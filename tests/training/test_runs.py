"""Run folders, plans and comparisons. None of this trains."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from data.errors import InputError
from training.agent import Trained
from training.experiments.plan import combine_changes, create_grid, create_run, reopen, with_seeds
from training.runs.comparison import compare_runs
from training.runs.folder import METRICS, POLICY, SETTINGS, Run, find_runs
from training.runs.metrics import MetricsLog, recent_rate, tail

VERSION_1 = Path(__file__).with_name("run-v1")


def test_rates_cover_the_last_hundred_episodes():
    metrics = {"episodes": np.float64([0, 50, 50, 0, 50, 400]), "wins": np.float64([0, 0, 50, 0, 25, 100])}
    np.testing.assert_array_equal(recent_rate(metrics, "wins"), [np.nan, 0, 0.5, 0.5, 0.75, 0.25])


def test_sweeps_multiply_and_keep_lists_whole():
    assert combine_changes(["gamma = 0.9"], ["hidden=[8,8], [16]", "lambda=0.9,0.9"], 1) == [
        {"gamma": "0.9", "hidden": hidden, "lambda": "0.9"} for hidden in ("[8,8]", "[16]")
    ]
    with pytest.raises(InputError, match="limit of 1,000 runs"):
        combine_changes([], [f"key{key}=1,2,3,4" for key in range(50)], 1)


def test_changes_reach_ppo_and_the_scheme(job):
    settings = job(
        1, "flat", **{"lambda": "0.5", "gamma": "0.9", "damage.rule": "keep", "reward-hit": "2"}
    ).run.settings
    assert (settings.ppo.gae_lambda, settings.scheme["gamma"], settings.scheme["damage"]["rule"]) == (0.5, 0.9, "keep")
    assert settings.scheme["terms"]["reward-hit"]["amount"] == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"entrpy": "1"}, "Did you mean 'entropy'"),
        ({"gama": "1"}, "Did you mean 'gamma'"),
        ({"entropy": "nan"}, "finite"),
        ({"lambda": "2"}, "lambda.*<= 1"),
        ({"consoles": "4096", "rollout": "4096"}, "at most"),
    ],
)
def test_a_bad_change_is_named(job, changes, message):
    with pytest.raises(InputError, match=message):
        job(1, **changes)


def test_a_grid_takes_up_its_own_folders_and_no_others(job, tmp_path):
    grid = with_seeds([job(100).run.settings], 0, 2)
    first = create_grid(grid, tmp_path / "grid")
    assert create_grid(grid, tmp_path / "grid") == first
    longer = create_grid([replace(grid[0], steps=200)], tmp_path / "grid")
    assert len({run.folder for run in first + longer}) == 3


def test_a_run_overwrites_nothing(job, tmp_path):
    run = job(100).run
    (tmp_path / "notes.txt").write_text("mine")
    for taken, cure in (run.folder, "--resume"), (tmp_path, "another --out"), (tmp_path / "notes.txt", "another --out"):
        with pytest.raises(InputError, match=cure):
            create_run(run.settings, taken)


def test_a_run_goes_on_only_with_its_own_rom(job, practice):
    with pytest.raises(InputError, match="--rom"):
        reopen(job(100).run.folder, replace(practice, rom=practice.rom + b"?"), (), None, None)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        (SETTINGS, lambda content: content.replace(b'"format": 1', b'"format": 5'), "format 5.*Upgrade"),
        (SETTINGS, lambda content: content[:100], "settings.json is damaged"),
        (METRICS, lambda content: content[:-20], "metrics.parquet is damaged"),
    ],
)
def test_a_damaged_or_newer_run_is_named(tmp_path, name, edit, message):
    file = shutil.copytree(VERSION_1, tmp_path / "run") / name
    file.write_bytes(edit(file.read_bytes()))
    with pytest.raises(InputError, match=message):
        compare_runs(find_runs([tmp_path]))


def test_weights_that_cannot_be_played_are_refused(job):
    run = job(100, hidden="[5]").run
    with pytest.raises(InputError, match="no weights yet"):
        Trained.find(run.folder).agent()
    shutil.copy(VERSION_1 / POLICY, run.folder)
    with pytest.raises(InputError, match="does not fit"):
        Trained.find(run.folder).agent()
    Run(run.folder, replace(run.settings, observation=("sonar",))).write_settings()
    with pytest.raises(InputError, match="sonar"):
        Trained.find(run.folder).agent()


@pytest.mark.parametrize("seed", range(5))
def test_a_long_runs_latest_rates_need_only_its_tail(seed):
    random, log, shown = np.random.default_rng(seed), MetricsLog({"steps": np.zeros(0)}), []
    episodes = random.poisson(0.1 + seed, 3000).astype(float)
    whole = {"steps": np.arange(3000.0), "episodes": episodes, "wins": np.floor(episodes * random.random(3000))}
    for update in range(3000):
        shown.append(log.append({name: column[update] for name, column in whole.items()}))
    rates = recent_rate(whole, "wins")
    for updates in 30, 200, 3000:
        np.testing.assert_equal(shown[updates - 1], {name: column[:updates] for name, column in whole.items()})
        recent = tail(shown[updates - 1], 20)
        np.testing.assert_equal(recent_rate(recent, "wins")[-20:], rates[updates - 20 : updates])
    assert len(recent["steps"]) < 2000


def test_a_run_that_lost_its_checkpoint_keeps_its_weights(triforce, tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoint*"))
    files = {file: file.read_bytes() for file in folder.iterdir()}
    assert "lost its checkpoint" in triforce("train", "--resume", "run", "--steps", 30_000, code=2).stderr
    assert {file: file.read_bytes() for file in folder.iterdir()} == files


def test_values_are_read_as_rescore_reads_them(job):
    assert job(1, entropy=".02").run.settings.ppo.entropy == 0.02
