"""Files that releases 0.1.1, 0.2.0 and 0.3.0 stored, against the figures that they gave for them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from replay.zelda.tasks.scenario import load_scenario
from rewards import load_scheme
from training.experiments.plan import create_grid, plan_run
from training.runs.folder import Run

DATA = Path(__file__).with_name("data")
RUN = Path(__file__).parent / "training" / "run-v1"


def test_a_scenario_and_a_scheme_of_version_1_mean_the_same(triforce):
    played = json.loads(
        triforce("record", "--scenario", DATA / "scenario-v1.toml", "--episodes=5", "--seed=1", "--json").stdout
    )
    # Release 0.1.1 took 435 and 2,441, since it laid bombs without turning first.
    assert (played["steps"], played["frames"], played["wins"]) == (438, 2454, 5)
    scored = json.loads(
        triforce("rescore", DATA / "trace-v1.parquet", "--scheme", DATA / "scheme-v1.toml", "--json").stdout
    )
    assert scored["schemes"]["scheme-v1"]["total"] == pytest.approx(6.9)


def test_weights_of_version_1_play_the_same_steps(triforce):
    played = json.loads(triforce("record", "--policy", RUN, "--episodes=20", "--seed=1", "--json").stdout)
    assert (played["scenario"], played["steps"], played["frames"], played["wins"]) == ("sword", 523, 2667, 20)


def test_a_run_of_version_1_is_evaluated_and_goes_on(triforce, tmp_path):
    run = Run.open(shutil.copytree(RUN, tmp_path / "run"))
    early, weights = run.metrics(), (run.folder / "policy.safetensors").read_bytes()
    result = json.loads(triforce("train", "--resume=run", "--json").stdout)
    assert result["evaluation"]["wins"] >= 190 and (run.folder / "policy.safetensors").read_bytes() == weights

    result = json.loads(triforce("train", "--resume=run", "--steps=22528", "--json").stdout)
    assert result["steps"] == 22528 and result["evaluation"]["wins"] >= 190
    for name, column in early.items():
        np.testing.assert_allclose(run.metrics()[name][: len(column)], column, rtol=1e-6)


def test_a_grid_takes_up_a_run_of_version_1_as_its_own(practice, tmp_path):
    old = Run.open(RUN).settings
    changes = old.changes | {"rollout": "64", "epochs": "3"}
    planned = plan_run(practice, load_scenario("sword", practice), load_scheme("hybrid"), changes, old.steps)
    planned = replace(planned, changes=old.changes)
    (new,) = create_grid([planned], tmp_path)
    shutil.copytree(RUN, new.folder, dirs_exist_ok=True)
    assert [run.folder for run in create_grid([planned], tmp_path)] == [new.folder]


def test_files_of_version_2_mean_the_same(triforce, tmp_path):
    scored = json.loads(triforce("rescore", DATA / "trace-v2.parquet", "--scheme=tuned", "--json").stdout)
    assert (scored["steps"], scored["wins"], scored["schemes"]["tuned"]["total"]) == (26, 1, 3.5)
    shutil.copytree(RUN.with_name("run-v2"), tmp_path / "run")
    options = "--policy=run", f"--scenario={DATA / 'scenario-v2.toml'}", "--episodes=20", "--seed=1", "--json"
    played = json.loads(triforce("record", *options).stdout)
    assert (played["steps"], played["frames"], played["wins"]) == (1052, 5082, 18)
    assert json.loads(triforce("train", "--resume=run", "--steps=22528", "--json").stdout)["steps"] == 22528


def test_files_of_version_3_mean_the_same(triforce, tmp_path):
    scored = json.loads(triforce("rescore", DATA / "trace-v3.parquet", "--scheme=tuned", "--json").stdout)
    assert (scored["steps"], scored["wins"], scored["schemes"]["tuned"]["total"]) == (25, 1, pytest.approx(4.49))
    shutil.copytree(RUN.with_name("run-v3"), tmp_path / "run")
    options = "--policy=run", f"--scenario={DATA / 'scenario-v3.toml'}", "--episodes=20", "--seed=1", "--json"
    played = json.loads(triforce("record", *options).stdout)
    assert (played["steps"], played["frames"], played["wins"]) == (563, 2833, 20)
    assert json.loads(triforce("train", "--resume=run", "--steps=22528", "--json").stdout)["steps"] == 22528
