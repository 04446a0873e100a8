"""How fast rescoring is, beside pyarrow reading the same trace's RAM, and how it scales.

`python benchmarks/rescore.py --scale` times rescore, report and audit on 10 million steps in each layout, which takes
a few minutes.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from data.batches import concatenate_rows, slice_rows
from data.reader import find_traces
from data.rows import Rows
from data.writer import TraceWriter
from replay.cores import available_cores
from replay.transitions import Tracker
from rewards import load_scheme
from rewards.statistics import rescore

MILLION = 1_000_000
LAYOUTS = ("one file", "1,000 files", "one episode")


def sample_rows() -> Rows:
    return concatenate_rows([rows for trace in find_traces(["samples"]) for rows in trace.rows()])


def repeated(play: Rows, count: int, first: int = 0) -> Iterator[Rows]:
    """`count` rows of real play, round and round, from the start of its episode number `first`."""
    starts = np.flatnonzero(play.step == 0)
    start, episode = starts[first % len(starts)], -1
    while count > 0:
        rows = slice_rows(play, start, start + min(count, 8192))
        numbers = episode + np.cumsum(rows.step == 0)
        yield rows._replace(episode=numbers)
        start, episode, count = (start + len(numbers)) % len(play.step), numbers[-1], count - len(numbers)


def write(folder: Path, layout: str, count: int) -> Path:
    play, info = sample_rows(), find_traces(["samples"])[0].info
    files = 1000 if layout == "1,000 files" else 1
    for index in range(files):
        with TraceWriter(folder / f"{index}.parquet", info) as writer:
            done = 0
            for rows in repeated(play, count // files, index):
                if layout == "one episode":
                    step = done + np.arange(len(rows.step), dtype=np.int32)
                    rows = rows._replace(episode=0 * rows.episode, step=step, ending=0 * rows.ending)
                writer.write(rows)
                done += len(rows.step)
    return folder


def best(work: Callable[[], object], clock: Callable[[], float] = time.process_time, tries: int = 3) -> float:
    def once() -> float:
        started = clock()
        work()
        return clock() - started

    return min(once() for _ in range(tries))


def command(*arguments: object) -> tuple[float, float, float]:
    """The command's seconds by the clock and of CPU, and its peak memory in MB."""
    # Through a small process, since a child's peak memory starts at its parent's.
    launcher = "import os, sys; print(*os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2][:3])"
    words = [sys.executable, "-S", "-c", launcher, Path(sys.executable).with_name("triforce"), *arguments]
    started = time.perf_counter()
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True)
    if not done.stdout.splitlines()[:-1]:
        raise RuntimeError(done.stderr)
    user, system, kilobytes = map(float, done.stdout.splitlines()[-1].split())
    return time.perf_counter() - started, user + system, kilobytes / 1024


def read_ram(file: Path) -> None:
    for _ in pq.ParquetFile(file).iter_batches(4096, columns=["ram"], use_threads=False):
        pass


def scale(count: int) -> Iterator[tuple[str, str]]:
    for layout in LAYOUTS:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), layout, count)
            yield f"{count:,} steps as {layout}", readers(folder)


def readers(traces: str) -> str:
    """The three commands that read traces, under one scheme."""
    runs = {name: command(name, traces, "--scheme", "flat", "--json") for name in ("rescore", "report", "audit")}
    baseline = runs["rescore"][0]
    return "; ".join(
        f"`{name}` {seconds:.1f} s{f' ({seconds / baseline:.1f}x)' * (name != 'rescore')}, {megabytes:.0f} MB"
        for name, (seconds, _, megabytes) in runs.items()
    )


def speed(folder: Path) -> Iterator[tuple[str, str]]:
    writing = best(lambda: write(folder, "one file", MILLION), tries=1)
    file = folder / "0.parquet"
    yield "Writing a trace", f"{writing / MILLION * 1e6:.1f} µs and {file.stat().st_size / MILLION:.0f} bytes a step"
    reading = best(lambda: read_ram(file))
    loading = best(lambda: pq.read_table(file, columns=["ram"], use_threads=False))
    yield (
        "pyarrow, only `ram`, one core",
        f"{MILLION / loading:,.0f} steps/s read whole, {MILLION / reading:,.0f} streamed",
    )
    for names in ["flat"], ["pbrs"], ["flat", "scaled", "pbrs", "hybrid", "sparse"]:
        schemes = list(map(load_scheme, names))
        seconds = best(lambda schemes=schemes: rescore(find_traces([file]), schemes, workers=1))
        figure = f"{MILLION / seconds:,.0f} steps/s, {seconds / loading:.2f} and {seconds / reading:.2f} times as long"
        yield f"Rescoring under {', '.join(names)}, one core", figure
    one, every = (
        best(lambda workers=workers: rescore(find_traces([file]), schemes[:1], workers=workers), time.perf_counter)
        for workers in (1, available_cores())
    )
    yield (
        f"Rescoring under flat, {available_cores()} cores",
        f"{MILLION / every:,.0f} steps/s, {one / every:.2f} times one",
    )


def single_steps() -> tuple[str, str]:
    play, scheme = sample_rows(), load_scheme("hybrid")
    rows = [slice_rows(play, index, index + 1) for index in range(2000)]

    def score() -> None:
        tracker = Tracker()
        for row in rows:
            scheme.score(tracker.advance(row))

    return "Scoring one step at a time", f"{best(score) / len(rows) * 1e6:.0f} µs a call"


def measure() -> list[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        figures = [*speed(Path(folder)), single_steps()]
    for arguments in ["--help"], ["rescore", "samples"]:
        seconds = min(command(*arguments)[0] for _ in range(3))
        figures.append((f"`triforce {' '.join(arguments)}`, warm", f"{seconds:.2f} s"))
    readers("samples")  # compiles
    return [*figures, ("The samples", readers("samples")), *scale(MILLION)]


if __name__ == "__main__":
    for label, figure in scale(10 * MILLION) if "--scale" in sys.argv else measure():
        print(f"{label}: {figure}", flush=True)
