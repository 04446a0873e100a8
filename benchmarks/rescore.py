"""How fast rescoring is, beside pyarrow reading the same trace's RAM."""

import tempfile
import time
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from data.reader import find_traces
from replay.cores import available_cores
from rewards import load_scheme
from rewards.analysis.rescoring import rescore

from timing import Figures, best, best_in_turns
from traces import MILLION, write

SMALL_FILE = 10_000  # steps


def stream_ram(files: list[Path]) -> None:
    for file in files:
        for _ in pq.ParquetFile(file).iter_batches(4096, columns=["ram"], use_threads=False):
            pass


def read_ram(files: list[Path]) -> None:
    for file in files:
        pq.read_table(file, columns=["ram"], use_threads=False)


def against_pyarrow(files: list[Path], *names: str) -> str:
    schemes = list(map(load_scheme, names))
    ours, whole, streamed = best_in_turns(
        lambda: rescore(find_traces(files), schemes, workers=1), partial(read_ram, files), partial(stream_ram, files)
    )
    return f"{MILLION / ours:,.0f} steps/s, {ours / whole:.2f} and {ours / streamed:.2f} times as long"


def speed(folder: Path) -> Figures:
    writing = best(lambda: write(folder, MILLION), tries=1)
    file, flat = folder / "0.parquet", [load_scheme("flat")]
    yield "Writing a trace", f"{writing / MILLION * 1e6:.1f} µs and {file.stat().st_size / MILLION:.0f} bytes a step"
    whole, streamed = best_in_turns(partial(read_ram, [file]), partial(stream_ram, [file]))
    yield (
        "pyarrow, only `ram`, one core",
        f"{MILLION / whole:,.0f} steps/s read whole, {MILLION / streamed:,.0f} streamed",
    )
    for names in ["flat"], ["pbrs"], ["flat", "scaled", "pbrs", "hybrid", "sparse"]:
        yield f"Rescoring under {', '.join(names)}, one core", against_pyarrow([file], *names)
    files = sorted(write(Path(tempfile.mkdtemp(dir=folder)), MILLION, files=MILLION // SMALL_FILE).iterdir())
    yield f"Rescoring under flat, files of {SMALL_FILE:,} steps, one core", against_pyarrow(files, "flat")
    one, every = (
        best(lambda workers=workers: rescore(find_traces([file]), flat, workers=workers), time.perf_counter)
        for workers in (1, available_cores())
    )
    yield (
        f"Rescoring under flat, {available_cores()} cores",
        f"{MILLION / every:,.0f} steps/s, {one / every:.2f} times one",
    )


def measure() -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        yield from speed(Path(folder))
