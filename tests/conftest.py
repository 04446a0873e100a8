import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
# Tests name the ROM that they mean, so the variable must not reach the commands that they run.
if "TRIFORCE_ROM" in os.environ:
    os.environ.setdefault("TRIFORCE_TEST_ROM", os.environ.pop("TRIFORCE_ROM"))
# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
ZELDA_ROM = os.environ.get("TRIFORCE_TEST_ROM")


@pytest.fixture(scope="session")
def zelda_rom():
    if not ZELDA_ROM:
        pytest.skip("needs the real game: set TRIFORCE_TEST_ROM to your own dump")
    return Path(ZELDA_ROM)


@pytest.fixture(scope="session")
def reference_steps_file():
    path = SHARED / "reference-steps.parquet"
    if not path.exists():
        pytest.skip("needs the reference steps, which are not part of this repository")
    return path


@pytest.fixture
def triforce(tmp_path):
    """Runs the installed command in an empty folder, and checks its exit code."""

    def run(*arguments, code=0, **options):
        command = [Path(sys.executable).with_name("triforce"), *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, **options)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def practice():
    from replay.zelda.games import practice_game

    return practice_game()


@pytest.fixture(scope="session")
def zelda(zelda_rom):
    from replay.zelda.games import load_game

    return load_game(zelda_rom)


@pytest.fixture(scope="session", params=["practice", "zelda"])
def game(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def sample_traces():
    """Without the two whole games, which would double the time of every test that reads them."""
    from data.reader import SAMPLES, find_traces

    return [trace for trace in find_traces([SAMPLES]) if trace.path.stem not in ("quest", "collector")]


@pytest.fixture(scope="session")
def sample_rows(sample_traces):
    """Every row of those, with the episodes numbered from 0."""
    from data.batches import concatenate_rows

    rows = concatenate_rows([rows for trace in sample_traces for rows in trace.rows()])
    return rows._replace(episode=(rows.step == 0).cumsum() - 1)


@pytest.fixture(scope="session")
def ragged():
    """Makes a column of byte strings."""
    import numpy as np

    from data.rows import Ragged

    def make(strings):
        offsets = np.cumsum([0, *map(len, strings)], dtype=np.int32)
        return Ragged(offsets, np.frombuffer(bytearray().join(strings), np.uint8))

    return make


@pytest.fixture
def write_trace(tmp_path, sample_traces):
    """Writes rows as a trace in the test's folder. Keywords change its metadata."""
    from msgspec.structs import replace

    from data.writer import TraceWriter

    def write(rows, name="trace.parquet", **info):
        with TraceWriter(tmp_path / name, replace(sample_traces[0].info, **info)) as writer:
            writer.write(rows)
        return writer.path

    return write
