import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from replay.zelda.tasks.scenario import load_scenario
from rewards import load_scheme
from training.experiments.plan import create_run, plan_run
from training.runs.job import Job

SMALL = {"consoles": "8", "rollout": "32", "hidden": "[32]", "minibatch": "128"}


@pytest.fixture
def job(practice, tmp_path):
    """Makes a new run with a small network on the practice cartridge."""

    def make(steps, scheme="hybrid", scenario="sword", term_files=(), **changes):
        chosen = load_scheme(scheme, term_files=term_files)
        settings = plan_run(practice, load_scenario(scenario, practice), chosen, SMALL | changes, steps)
        folder = tmp_path / f"run-{len(list(tmp_path.glob('run-*')))}"
        return Job(create_run(settings, folder), practice, chosen.custom, device="cpu")

    return make


@pytest.fixture
def brief(tmp_path):
    """A scenario of two steps, which takes no time to evaluate."""
    (tmp_path / "brief.toml").write_text("goal = { level = 1 }\nmax_steps = 2\nroute = [{ room = 0x77 }]")
    return tmp_path / "brief.toml"


@pytest.fixture(scope="session")
def small():
    """The same, as options of the command."""
    return ["--scenario=sword", *(f"--set={key}={value}" for key, value in SMALL.items())]


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 300
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture
def start(tmp_path):
    """Starts the command in a process group of its own."""
    started = []

    def begin(*arguments, **options):
        command = [Path(sys.executable).with_name("triforce"), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes, **options))
        return started[-1]

    yield begin
    for process in started:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            process.communicate()
