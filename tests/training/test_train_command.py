"""`triforce train` as a user runs it, and as it gets interrupted."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from data.errors import InputError
from training.agent import Trained
from training.experiments.plan import create_grid
from training.runs.folder import Run, find_runs
from triforce_cli.app import app

ENDLESS = "--steps=1000000000"


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs the command in this process, which has torch loaded already, and returns its results."""
    monkeypatch.chdir(tmp_path)
    return lambda *options: CliRunner().invoke(app, ["train", *options], catch_exceptions=False).stdout


def members(group):
    """The command lines of a process group's live members, by process."""
    lines = subprocess.check_output(["ps", "-A", "-ww", "-o", "pgid=,pid=,stat=,args="], text=True).splitlines()
    rows = [line.split(maxsplit=3) for line in lines]
    return {int(pid): command for pgid, pid, state, command in rows if int(pgid) == group and state[0] != "Z"}


def assert_unbroken(run):
    steps = run.metrics()["steps"].tolist()
    assert steps == list(range(256, 256 * len(steps) + 1, 256))


@pytest.mark.slow
def test_a_terminal_shows_the_dashboard_and_what_to_try_next(small, tmp_path):
    screen, terminal = pty.openpty()
    command = [Path(sys.executable).with_name("triforce"), "train", *small, "--minutes=0.01", "--out=é [b]", "--json"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while piece := os.read(screen, 65536):
                shown += piece
        result = json.load(process.stdout)
    os.close(screen)
    assert result["run"] == "é [b]" and result["steps"] > 0 and result["seconds"] >= 0.6
    for part in ("wins", "furthest room", "steps/s", "left", "movement", "explained variance", "report 'é [b]'"):
        assert part in shown.decode()


def test_a_run_is_locked_while_it_trains_and_outlives_a_kill_and_a_full_disk(start, train, small, wait_until, tmp_path):
    first = start("train", *small, ENDLESS, "--out=run")
    wait_until((tmp_path / "run" / "metrics.parquet").exists)
    with pytest.raises(InputError, match="Another command is training"):
        train("--resume=run")
    first.kill()
    first.communicate()
    run = Run.open(tmp_path / "run")
    saved = int(run.metrics()["steps"][-1])

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, usual[1]))
    try:
        with pytest.raises(OSError, match=r"checkpoint\.safetensors: File too large"):
            train("--resume=run")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert run.metrics()["steps"][-1] == saved
    assert json.loads(train("--resume=run", f"--steps={saved + 1024}", "--json"))["steps"] >= saved + 1024
    assert_unbroken(run)


@pytest.mark.slow
def test_a_sweep_outlives_a_worker_stops_tidily_and_skips_what_is_done(start, train, small, wait_until, tmp_path):
    sweep = start("train", *small, ENDLESS, "--sweep=gamma=0.9,0.99", "--workers=2")

    def workers():
        return [pid for pid, command in members(sweep.pid).items() if "spawn_main" in command]

    wait_until(lambda: len(workers()) == 2)
    os.kill(workers()[0], signal.SIGKILL)
    wait_until(lambda: len(list(tmp_path.glob("runs/*/metrics.parquet"))) == 2)
    os.killpg(sweep.pid, signal.SIGINT)
    errors = sweep.communicate()[1]
    assert "lost its worker" in errors and "triforce train --resume runs" in errors and "Traceback" not in errors
    wait_until(lambda: not members(sweep.pid))

    runs = find_runs([tmp_path / "runs"])
    assert {run.settings.scheme["gamma"] for run in runs} == {0.9, 0.99}
    for run in runs:
        assert_unbroken(run)
    steps = int(min(run.metrics()["steps"][-1] for run in runs))
    saved = [(run.folder / "checkpoint.safetensors").stat().st_mtime_ns for run in runs]
    assert "gamma=0.99" in train("--resume=runs", f"--steps={steps}")
    assert saved == [(run.folder / "checkpoint.safetensors").stat().st_mtime_ns for run in runs]


def test_workers_leave_when_their_sweep_is_killed(start, small, wait_until, tmp_path):
    sweep = start("train", *small, ENDLESS, "--seeds=1")
    wait_until(lambda: list(tmp_path.glob("runs/*/metrics.parquet")))
    sweep.kill()
    assert "Traceback" not in sweep.communicate()[1]
    wait_until(lambda: not members(sweep.pid))
    assert len(find_runs([tmp_path])[0].metrics()["steps"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps=5", "--minutes=5"], "Give one of them"),
        (["--minutes=nan"], "above 0"),
        (["--resume=missing"], "is not a run"),
        (["--resume=run", "--set=entropy=0"], "keeps a run's settings"),
        (["--sweep=entropy=0.1,-1"], "entropy"),
    ],
)
def test_bad_input_leaves_nothing_behind(train, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(*options)
    assert not list(tmp_path.iterdir())


def test_a_run_is_judged_by_whole_unseen_episodes_which_record_counts_alike(train, triforce, small):
    result = json.loads(train(*small, "--steps=6500", "--out=run", "--json"))
    (run,) = result["runs"]
    played = json.loads(
        triforce("record", "--policy=run", "--episodes=200", "--seed", run["evaluation"]["seed"], "--json").stdout
    )
    assert result["evaluation"] == {"episodes": 200, "wins": played["wins"]} and played["scenario"] == "sword"
    assert run["wins"] == played["wins"] / 200 < 1
    again = triforce("train", "--resume=run")
    assert f"won {played['wins']} of 200" in again.stdout and "train --scenario sword --set=" in again.stderr


def test_an_edited_terms_file_is_another_reward(train, triforce, small, brief, tmp_path):
    source = "from rewards import term\n@term(amount=1)\ndef mine(steps):\n    return steps.moved\n"
    options = *small, f"--scenario={brief}", "--steps=1", "--terms=mine.py"
    (tmp_path / "mine.py").write_text(source)
    train(*options, "--out=grid/hybrid_old")
    (run,) = find_runs([tmp_path / "grid"])
    assert "--terms" in triforce("report", run.folder.parent, code=2).stderr

    (tmp_path / "mine.py").write_text(source.replace("moved", "hurt"))
    assert "mine.py has changed" in triforce("rescore", run.folder, "--terms=mine.py", code=2).stderr
    with pytest.raises(InputError, match="has changed"):
        train(f"--resume={run.folder}", "--steps=1000", "--terms=mine.py")
    assert Run.open(run.folder).settings == run.settings
    train(*options, "--out=grid/hybrid_new")
    settings = [each.settings for each in find_runs([tmp_path / "grid"])]
    assert len({each.folder for each in create_grid(settings, tmp_path / "again")}) == 2


def test_a_run_starts_from_anothers_weights_under_another_scheme_and_guidance(train, tmp_path):
    frozen = "--steps=1", "--set=learning_rate=0", "--set=consoles=8", "--json"
    source = Path(__file__).with_name("run-v1")
    assert json.loads(train(f"--from={source}", "--scheme=flat", "--out=same", *frozen))["evaluation"]["wins"] >= 190
    train(f"--from={source}", "--guidance=rewards", "--out=free", *frozen)
    old, new = (Trained.find(each) for each in (source, tmp_path / "free"))
    assert (new.run.settings.scheme_name, new.run.settings.scenario_name) == ("hybrid", "sword")
    rows = [
        dict(zip(each.agent().observer.features, each.weights()["weights.0"].tolist(), strict=True))
        for each in (old, new)
    ]
    assert rows[1]["can_walk", 2] == rows[0]["can_walk", 2] and not any(rows[1]["column", 3])
    with pytest.raises(InputError, match="Leave out `hidden`"):
        train(f"--from={source}", "--set=hidden=[9]")


def test_a_grid_gives_its_runs_equal_steps_unless_told_otherwise(start, wait_until, tmp_path):
    start("train", "--seeds=2")
    wait_until(lambda: len(list(tmp_path.glob("runs/*/settings.json"))) == 2)
    assert [(run.settings.steps, run.settings.minutes) for run in find_runs([tmp_path])] == [(2_000_000, None)] * 2


def test_a_resumed_run_suggests_comparing_on_its_own_task_and_learner(train, small, brief):
    train(*small, f"--scenario={brief}", "--also=sword", "--set=gamma=0.9", "--steps=256", "--out=run")
    hints = CliRunner().invoke(app, ["train", "--resume=run"], catch_exceptions=False).stderr
    assert "--scenario brief.toml --also=sword --set=consoles=8" in " ".join(hints.split()) and "gamma" not in hints
