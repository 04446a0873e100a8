"""What `report` and `train` say of a reward that has gone wrong."""

import json

import numpy as np
import pytest

from training.runs.diagnosis import diagnose
from training.runs.metrics import COLUMNS

UPDATES = 100


def metrics(**per_episode):
    """Twenty episodes an update. Each rate runs in straight lines through the values given."""
    columns = {name: np.zeros(UPDATES) for name in COLUMNS} | {"steps": 1000.0 * np.arange(1, UPDATES + 1)}
    for name, values in {"episodes": [1, 1], **per_episode}.items():
        columns[name] = 20 * np.interp(np.arange(UPDATES), np.linspace(0, UPDATES - 1, len(values)), values)
    return columns


@pytest.mark.parametrize(
    ("curves", "found"),
    [
        ({"progress": [0, 1, 1], "wins": [0, 0.9, 0.8], "term/a": [0, 9, 9], "term/b": [-20, -1, 0]}, []),
        ({"progress": [0, 0.6, 0.2], "term/a": [0, 3, 1], "term/b": [0, 1, 30]}, [("return-without-progress", "b")]),
        ({"progress": [0, 0.6, 0.2], "term/a": [0, 3, 1]}, []),
        ({"progress": [0, 1, 0.9], "wins": [0, 0.9, 0.3]}, [("collapse", None)]),
        ({"uses/bombs": [8, 0, 0], "uses/sword": [50, 30], "stalled/fights": [0, 0.8]}, [("abandoned-action", None)]),
        ({"uses/bombs": [8, 0, 0], "stalled/fights": [0, 0]}, []),
        ({"progress": [0.1, 0.1], "term/a": [2, 2], "term/wall": [-40, 0, 0]}, [("crushing-penalty", "wall")]),
        ({"progress": [0.1, 0.7], "term/a": [2, 2], "term/wall": [-40, 0, 0]}, []),
    ],
)
def test_each_sign_and_its_innocent_twin(curves, found):
    assert [(each.kind, each.term) for each in diagnose(metrics(**curves), "progress")] == found


def test_too_few_episodes_are_no_clean_bill():
    assert diagnose(metrics(episodes=[0.1, 0.1]), "progress") is None


@pytest.mark.slow
def test_train_and_report_blame_a_crushing_penalty_and_the_report_leads_with_the_run(triforce, small, tmp_path):
    (tmp_path / "far.toml").write_text("goal = { level = 1 }\nmax_steps = 10\nroute = [{ room = 0x77 }]")
    options = *small[1:], "--scenario=far.toml", "--scheme=sparse", "--set=penalty-frame=-1", "--steps=5000"
    warning = triforce("train", *options, "--out=run").stderr
    assert "penalty-frame cost" in warning and "triforce tune --scheme=sparse --scenario=far.toml" in warning
    assert [each["term"] for each in json.loads(triforce("report", "run", "--json").stdout)["diagnoses"]["run"]] == [
        "penalty-frame"
    ]
    text = " ".join(triforce("report", "run").stdout.split())
    assert text.index("Runs of far") < text.index("penalty-frame cost") < text.index("Findings")
