"""How fast rescoring is, beside pyarrow reading the same trace's RAM."""

import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from data.reader import find_traces
from replay.cores import available_cores
from rewards import load_scheme
from rewards.analysis.rescoring import rescore

from timing import Figures, best
from traces import MILLION, write

SMALL_FILE = 10_000  # steps


def read_ram(file: Path) -> None:
    for _ in pq.ParquetFile(file).iter_batches(4096, columns=["ram"], use_threads=False):
        pass


def speed(folder: Path) -> Figures:
    writing = best(lambda: write(folder, MILLION), tries=1)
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
    files = [write(Path(tempfile.mkdtemp(dir=folder)), SMALL_FILE) / "0.parquet" for _ in range(30)]
    seconds = best(lambda: rescore(find_traces(files), schemes[:1], workers=1))
    loading = best(lambda: [len(pq.read_table(each, columns=["ram"], use_threads=False)) for each in files])
    reading = best(lambda: [*map(read_ram, files)])
    figure = f"{seconds / loading:.2f} and {seconds / reading:.2f} times as long"
    yield f"Rescoring under flat, files of {SMALL_FILE:,} steps, one core", figure
    one, every = (
        best(lambda workers=workers: rescore(find_traces([file]), schemes[:1], workers=workers), time.perf_counter)
        for workers in (1, available_cores())
    )
    yield (
        f"Rescoring under flat, {available_cores()} cores",
        f"{MILLION / every:,.0f} steps/s, {one / every:.2f} times one",
    )


def measure() -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        yield from speed(Path(folder))
