import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from data.batches import slice_rows
from data.reader import find_traces
from rewards import load_scheme
from rewards.analysis.audit import audit
from training.report import make_report
from triforce_cli.report.page import render_page

MARKUP = "[red]<script>document.title='run'<b>$x^{"


def test_with_nothing_it_reports_on_the_samples_within_80_columns(triforce):
    done = triforce("report")
    assert "bundled samples" in done.stderr
    for part in "The bomb ledger is inconsistent", "repaired", "Interference", "Impossible as -1.5":
        assert part in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


def test_games_are_never_pooled_and_a_tiny_trace_has_too_little_data(triforce, write_trace, sample_rows):
    write_trace(slice_rows(sample_rows, 0, 3), "traces/a.parquet", game="practice")
    write_trace(slice_rows(sample_rows, 0, 300), "traces/b.parquet")
    real, practice = json.loads(triforce("report", "--json", "--html", "page.html").stdout)["games"]
    assert (real["game"], real["steps"], practice["game"], practice["steps"]) == ("zelda", 299, "practice", 2)
    assert {each["verdict"] for row in practice["findings"] for each in row["schemes"].values()} == {"too little data"}


def test_the_study_needs_no_rom_and_judges_cowardice(triforce):
    report = json.loads(triforce("report", "study", "--json").stdout)
    variants = {
        (each["scenario"], variant["label"]): variant for each in report["runs"] for variant in each["variants"]
    }
    assert sorted(len(variant["runs"]) for variant in variants.values()) == [3] * 9 + [5] * 15
    assert {("first-triforce", "tuned guidance=rewards"), ("overworld", "sparse guidance=none")} <= variants.keys()
    assert sorted(variants["dungeon6", "tuned"]["wins_by_run"]) == [0, 5, 82]
    (cowardice,) = (row for row in report["games"][0]["findings"] if row["name"] == "cowardice")
    assert {result["verdict"] for result in cowardice["schemes"].values()} == {"does not hold"}


def test_a_browser_shows_the_page_with_names_as_text(triforce, tmp_path):
    (tmp_path / f"{MARKUP}.toml").write_text('extends = "flat"')
    options = "samples", "study", "--scheme", f"{MARKUP}.toml", "--html", "page.html"
    triforce("report", *options)
    assert "--force" in triforce("report", *options, code=2).stderr
    if not (browser := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    # The page allows no script, so a page around it asks the browser what it made of it.
    (tmp_path / "probe.html").write_text("""<iframe src="page.html" onload="
        const page = this.contentDocument;
        document.body.textContent = JSON.stringify({title: page.title, scripts: page.scripts.length,
            drawn: [...page.images].map(image => image.naturalWidth > 0),
            scheme: page.querySelector('summary').textContent.length})"></iframe>""")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", "--allow-file-access-from-files", *(f"--disable-{each}" for each in quiet)]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = [browser, *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(dom[dom.index("{") : dom.rindex("}") + 1])
    assert seen == {"title": "Triforce report", "scripts": 0, "drawn": [True] * 11, "scheme": len(MARKUP)}


def test_audit_exits_1_only_for_problems_that_are_not_ignored(triforce):
    result = json.loads(triforce("audit", "samples/zoras.parquet", "--scheme", "hybrid", "--json", code=1).stdout)
    problems = result["problems"]
    assert result["unchecked"] == ["dying-beats-trying", "idling-beats-trying", "loss-outscores-win"]
    assert [gap["kind"] for gap in result["gaps"] if "two wins" in gap["needs"]] == result["unchecked"]
    assert {problem["kind"] for problem in problems} >= {"positive-loop", "never-fires"}
    ignored = [f"--ignore={problem['kind']}" for problem in problems]
    shown = triforce(
        "audit", "samples/zoras.parquet", "--scheme", "hybrid", *ignored, "--ignore=dying-beats-trying"
    ).stdout
    assert all(part in shown for part in ("0 problems, 2 kinds unchecked", "needs two wins and a loss", "γ = 0.99"))
    assert "'never-fires'" in triforce("audit", "--scheme", "flat", "--ignore", "never-fire", code=2).stderr


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize("scheme", ["", 'extends = "pbrs"'], ids=["no terms", "pbrs"])
def test_next_to_no_play_and_an_empty_scheme_are_no_trouble(write_trace, sample_rows, tmp_path, rows, scheme):
    (tmp_path / "scheme.toml").write_text(f"gamma = 0.9\n{scheme}")
    traces, chosen = find_traces([write_trace(slice_rows(sample_rows, 0, rows))]), load_scheme(tmp_path / "scheme.toml")
    (audited,) = audit(traces, chosen)
    assert {problem.kind for problem in audited.problems} <= {"never-fires"}
    assert "too little data" in render_page(make_report(traces, [], [chosen], with_pictures=True))


@pytest.mark.slow
def test_names_cannot_steer_the_terminal(triforce, tmp_path, write_trace, sample_rows):
    name = "a\x1b[2J\x9bb"
    write_trace(slice_rows(sample_rows, 0, 300), f"{name}.parquet", game=name, scenario_name=name, policy=name)
    (tmp_path / f"{name}.toml").write_text('extends = "flat"')
    settings = shutil.copytree(Path(__file__).parents[1] / "training" / "run-v1", tmp_path / "run") / "settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"scheme_name": name, "scenario_name": name}))
    commands = {"rescore": 0, "report": 0, "audit": 1, "inspect": 0, "inspect --episode 0": 0, "inspect --step 9": 0}
    for command, code in (commands | {f"rescore gone/{name}": 2}).items():
        done = triforce(*command.split(), ".", "--scheme", f"{name}.toml", code=code)
        assert "a?[2J?b" in done.stdout + done.stderr
        assert not {"\x1b", "\x9b"} & {*done.stdout, *done.stderr}, command


def test_the_step_that_audit_suggests_opens_with_the_same_scheme(triforce, tmp_path):
    source = "from rewards import term\n@term\ndef reward_onward(steps): return steps.moved"
    (tmp_path / "mine.py").write_text(source)
    options = "--scheme", "sparse", "--terms", "mine.py", "--set", "reward-onward=0.5"
    hint = triforce("audit", "samples/looping.parquet", *options, code=1).stderr.partition("see a step: triforce")[2]
    assert "reward-onward" in triforce(*shlex.split(hint)).stdout
