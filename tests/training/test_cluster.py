"""A real Ray cluster, on this machine's loopback interface alone."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from training.runs.folder import find_runs

pytest.importorskip("ray", reason="needs the ray extra")

HEAD = """
import sys, ray
context = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=80 << 20,
                   _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1], log_to_driver=False)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""

# Pays a little for each step, and lets the test find and pace the process that trains.
TERM = """
import os, pathlib, time
from rewards import term

@term("movement", amount=0.125)
def reward_step(steps):
    folder = pathlib.Path(os.environ["HOME"])
    (folder / f"{os.getpid()}.pid").touch()
    time.sleep(0 if (folder / "hurry").exists() or len(steps) < 256 else 0.3)
    return steps.step > 0
"""


@pytest.fixture(scope="module")
def environment():
    with tempfile.TemporaryDirectory(prefix="ray") as home:  # short, since it will hold sockets
        # Without this file Ray asks the clouds' metadata services where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        yield os.environ | {
            "HOME": home,
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use loopback, and probe for no other address
        }


@pytest.fixture
def address(environment):
    command = [sys.executable, "-c", HEAD, environment["HOME"]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, cwd=environment["HOME"], **pipes) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address


@pytest.mark.slow
def test_a_grid_with_a_custom_term_survives_a_killed_worker(address, environment, start, small, wait_until, tmp_path):
    home = Path(environment["HOME"])
    (tmp_path / "mine.py").write_text(TERM)
    options = ["--scheme=sparse", "--terms=mine.py", "--seeds=2", "--steps=12800", "--out=grid", "--json"]
    command = start("train", *small, *options, "--ray", address, env=environment)
    wait_until(lambda: len(list(tmp_path.glob("grid/*/metrics.parquet"))) == 2 or command.poll() is not None)
    assert command.poll() is None, command.communicate()
    before = [run.metrics() for run in find_runs([tmp_path / "grid"])]
    workers = {int(file.stem) for file in home.glob("*.pid")} - {command.pid}  # which tries the term too
    os.kill(min(workers), signal.SIGKILL)
    (home / "hurry").touch()

    output, errors = command.communicate()
    assert command.returncode == 0, errors
    assert json.loads(output)["steps"] == 2 * 12800
    assert errors.count("lost its worker") == 1
    for run, early in zip(find_runs([tmp_path / "grid"]), before, strict=True):
        metrics = run.metrics()
        assert metrics["steps"].tolist() == list(range(256, 12801, 256))
        np.testing.assert_array_equal(metrics["seconds"][: len(early["seconds"])], early["seconds"])
        assert metrics["return/movement"].sum() == metrics["episode_steps"].sum() / 8 > 0
        assert (
            run.finished
            and len(list(run.folder.glob("traces/*.parquet"))) == 10
            and list(run.folder.glob("tensorboard/*"))
        )


def test_an_address_where_no_cluster_listens_is_named(environment, triforce):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert f"Cannot reach Ray at {address}" in triforce("train", "--ray", address, code=2, env=environment).stderr
