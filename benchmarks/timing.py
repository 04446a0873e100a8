"""How the benchmarks time a function, and a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

TRIFORCE = Path(sys.executable).with_name("triforce")
Figures = Iterator[tuple[str, str]]

# A child's peak memory starts at its parent's, so a small process launches it.
_LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n{os.waitstatus_to_exitcode(status)} {usage.ru_maxrss}")
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at its peak


def best(work: Callable[[], object], clock: Callable[[], float] = time.process_time, tries: int = 5) -> float:
    """The fewest seconds that a few tries took."""

    def once() -> float:
        started = clock()
        work()
        return clock() - started

    return min(once() for _ in range(tries))


def best_in_turns(*works: Callable[[], object], tries: int = 5) -> list[float]:
    """`best` for each. They take turns, as a machine's pace drifts."""
    rounds = [[best(work, tries=1) for work in works] for _ in range(tries)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]


def process(words: Sequence[object], folder: str | None = None, cache: str | None = None) -> Cost:
    command = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, words)]
    environment = os.environ | ({"XDG_CACHE_HOME": cache} if cache else {})
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)
    code, kilobytes = map(int, done.stdout.splitlines()[-1].split())
    if code not in (0, 1) or "Traceback" in done.stderr:  # 1 is an audit's finding
        raise RuntimeError(done.stderr)
    return Cost(time.perf_counter() - started, kilobytes / 1024)


def cold_and_warm(programs: Mapping[str, Sequence[object]]) -> Figures:
    """Runs them in order with nothing compiled, and then again in another folder."""
    temporary = tempfile.TemporaryDirectory
    with temporary() as cache, temporary() as first, temporary() as second:
        cold, warm = ([process(words, folder, cache) for words in programs.values()] for folder in (first, second))
    for label, at_first, again in zip(programs, cold, warm, strict=True):
        yield label, f"{again.seconds:.1f} s ({at_first.seconds:.1f} s the first time)"
