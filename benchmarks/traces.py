"""Large traces, made by repeating the samples."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from data.batches import concatenate_rows, ended, slice_rows
from data.reader import find_traces
from data.rows import Rows
from data.writer import TraceWriter
from replay.zelda.ram import addresses as at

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


def write(folder: Path, count: int, layout: str = "one file", files: int = 1) -> Path:
    """Each episode holds other items, so that to an audit its situations are as new as in fresh play, or newer."""
    play, info = sample_rows(), find_traces(["samples"])[0].info
    files = 1000 if layout == "1,000 files" else files
    for index in range(files):
        with TraceWriter(folder / f"{index}.parquet", info) as writer:
            done = 0
            for rows in repeated(play, count // files, index):
                rows = rows._replace(ram=rows.ram.copy())
                rows.ram[:, at.RAFT], rows.ram[:, at.BOOK] = divmod(rows.episode + 50 * index, 256)
                if layout == "one episode":
                    step = done + np.arange(len(rows.step), dtype=np.int32)
                    rows = rows._replace(episode=0 * rows.episode, step=step, ending=0 * rows.ending)
                done += len(rows.step)
                writer.write(ended(rows) if done == count // files else rows)
    return folder
