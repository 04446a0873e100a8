import json
import os
import re
import subprocess
import sys

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from data.batches import take_rows
from data.rows import Ending

NARROW = {"env": {**os.environ, "COLUMNS": "80"}}
FIVE = [word for name in ("flat", "scaled", "pbrs", "hybrid", "sparse") for word in ("--scheme", name)]


@pytest.fixture
def rows(sample_rows):
    return take_rows(sample_rows, sample_rows.episode < 3)


def test_with_no_traces_it_shows_the_samples_side_by_side_and_says_so(triforce):
    done = triforce("rescore", *FIVE, **NARROW)
    assert "bundled samples" in done.stderr
    lines = done.stdout.splitlines()
    assert any(line.split() == FIVE[1::2] for line in lines)
    for label in "reward-gained-heart-container", "shaping-potential", "removed by stripping", "clamped from above":
        assert any(line.strip().startswith(label) for line in lines), label


def test_json_and_the_table_of_steps_agree_and_nothing_is_overwritten(triforce, rows, write_trace, tmp_path):
    trace = write_trace(rows, "traces/[é] 1.parquet")
    arguments = ["rescore", "--scheme", "flat", "--scheme", "pbrs", "--json", "--per-step"]
    result = json.loads(triforce(*arguments, "steps.parquet").stdout)
    assert (result["steps"], result["episodes"]) == (len(rows.step) - 3, 3)
    table = pq.read_table(tmp_path / "steps.parquet")
    assert " ".join(table.column_names[:8]) == "trace scheme episode step reward potential terminated truncated"
    assert table["trace"].unique().to_pylist() == ["traces/[é] 1.parquet"]
    for name, scheme in result["schemes"].items():
        steps = table.filter(pc.field("scheme") == name)
        assert steps["step"].to_pylist() == rows.step[rows.step > 0].tolist()
        assert pc.sum(steps["reward"]).as_py() == pytest.approx(scheme["total"])
        for term, figures in scheme["terms"].items():
            values = steps[term].to_numpy()
            assert ((values != 0).sum(), values.sum()) == pytest.approx((figures["count"], figures["sum"]))
    assert "--force" in triforce(*arguments, "steps.parquet", code=2).stderr
    assert "one of the traces" in triforce(*arguments, trace, "--force", code=2).stderr


@pytest.mark.slow
def test_a_sweep_and_an_ablation_give_what_scoring_each_change_would(triforce, tmp_path):
    (tmp_path / "own.py").write_text("from rewards import term\n@term(amount=-1)\ndef toll(steps): return steps.hurt")
    common = ["rescore", "--terms", "own.py", "--scheme", "hybrid"]
    result = json.loads(triforce(*common, "--sweep", "toll=0,-1,-2", "--ablate", "--json").stdout)
    base, (off, same, double) = result["schemes"]["hybrid"], result["sweep"]
    assert (same["total"], same["agreement"]) == (base["total"], base["agreement"])
    assert double["total"] - base["total"] == pytest.approx(base["terms"]["toll"]["sum"]) != 0
    for each in result["ablation"]:
        assert each["total"] == pytest.approx(base["total"] - base["terms"][each["key"]]["sum"])
    assert len(result["ablation"]) == len(base["terms"])
    shown = triforce(*common, "--set", "toll=0", "--sweep", "damage.rule=strip", **NARROW).stdout
    assert f"{off['returns']['all']['plain']['mean']:.2f}" in shown and 'damage.rule = "strip"' in shown


def test_games_are_shown_apart_and_names_stay_text(triforce, rows, write_trace, tmp_path):
    write_trace(rows, "a.parquet", game="[red]practice", scenario_name="[/b]")
    write_trace(rows, "b.parquet", game="[red]practice", scenario={"goal": {"legs": 1}})
    write_trace(rows, "c.parquet")
    (tmp_path / "[bold]x.toml").write_text('extends = "flat"')
    shown = triforce("rescore", ".", "--scheme", "[bold]x.toml", **NARROW).stdout
    assert all(text in shown for text in ("[red]practice: ", "zelda: ", "[/b]", "[bold]x"))


def test_a_table_of_steps_among_the_traces_is_passed_over(triforce, rows, write_trace):
    write_trace(rows, "traces/a.parquet")
    first = triforce("rescore", "--json", "--per-step", "traces/steps.parquet").stdout
    assert triforce("rescore", "--json", "--per-step", "traces/steps.parquet", "--force").stdout == first
    assert "table of scored steps" in triforce("rescore", "traces/steps.parquet", code=2).stderr


def test_the_tables_show_each_gamma_and_count_wins_among_finished_episodes(triforce, rows, write_trace, tmp_path):
    ending = rows.ending.copy()
    ending[ending > 0] = Ending.WIN, Ending.DEATH, Ending.STOPPED
    write_trace(rows._replace(ending=ending), "traces/a.parquet")
    (tmp_path / "short.toml").write_text('extends = "flat"\ngamma = 0.5')
    shown = triforce("rescore", "--scheme", "flat", "--scheme", "short.toml", **NARROW).stdout
    assert "3 episodes, 1 cut off, won 1 of 2 (50%)" in shown
    assert re.search(r"flat +all +3 .*\nγ 0.99 +wins +1 .*\n +losses +1 .*\n +cut off +1 .*\nshort .*\nγ 0.5 ", shown)


def test_an_empty_trace_scores_nothing(triforce, rows, write_trace):
    path = write_trace(rows)
    pq.write_table(pq.read_table(path).slice(0, 0), path)
    assert "0 steps in 0 episodes" in triforce("rescore", path).stdout


def test_rescoring_loads_no_emulator_and_no_torch(tmp_path):
    script = (
        "import sys; from triforce_cli.app import app; app(['rescore'], standalone_mode=False); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "rewards.analysis.rescoring" in done.stdout.split()
    assert not {"torch", "stable_retro", "replay.console.headless", "scipy.stats"} & {*done.stdout.split()}


def test_schemes_are_listed_printed_and_compared(triforce, tmp_path):
    assert list(json.loads(triforce("schemes", "--json").stdout)["schemes"])[:5] == FIVE[1::2]
    text = triforce("schemes", "pbrs").stdout
    (tmp_path / "mine.toml").write_text(text.replace("gamma = 0.99", "gamma = 0.9"), encoding="utf-8")
    shown = triforce("schemes", "pbrs", "mine.toml", **NARROW).stdout
    assert [line.split() for line in shown.splitlines()[3:]] == [["gamma", "0.99", "0.9"]]
    assert "Did you mean 'pbrs'?" in triforce("schemes", "pbsr", code=2).stderr
