"""Each command as a user runs it, start-up included: with nothing compiled yet, and then warm."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# In order, since later ones read what earlier ones wrote. A run's second time uses a folder of its own.
COMMANDS = (
    "record --episodes 100 --seed 1 --out play.parquet",
    "rescore play.parquet",
    "train --steps 4096",
    "report play.parquet",
    "audit play.parquet --scheme flat",
    "report play.parquet --html page.html",
    "inspect play.parquet --episode 0 --step 100",
    "schemes",
    "export play.parquet --out steps.csv",
    "export play.parquet --out win.bk2",
    "import win.bk2",
)


def seconds(command: str, folder: str, cache: str) -> float:
    words = [Path(sys.executable).with_name("triforce"), *command.split()]
    started = time.perf_counter()
    done = subprocess.run(
        words, cwd=folder, env={**os.environ, "XDG_CACHE_HOME": cache}, capture_output=True, check=False
    )
    if done.returncode > 1:
        raise RuntimeError(done.stderr.decode())
    return time.perf_counter() - started


def measure() -> list[tuple[str, str]]:
    temporary = tempfile.TemporaryDirectory
    with temporary() as cache, temporary() as first, temporary() as second:
        cold = [seconds(command, first, cache) for command in COMMANDS]
        warm = [seconds(command, second, cache) for command in COMMANDS]
    return [
        (f"`triforce {command}`", f"{again:.1f} s ({at_first:.1f} s the first time)")
        for command, at_first, again in zip(COMMANDS, cold, warm, strict=True)
    ]


if __name__ == "__main__":
    for label, figure in measure():
        print(f"{label}: {figure}")
