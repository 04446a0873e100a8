"""Streams the transitions of traces, on one core or on several."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import starmap
from threading import Event
from typing import Protocol

import numpy as np

from data.reader import BATCH_ROWS, Trace
from replay.cores import available_cores
from replay.transitions.batch import Transitions
from replay.transitions.tracker import Tracker

SPAN_ROWS = 131_072
BATCHES_AT_ONCE = 2  # more workers take smaller ones, so that memory does not grow with their number
MAX_WORKERS = 4  # more would have batches so small that they queued for the interpreter


class Tally(Protocol):
    def add(self, steps: Transitions) -> object:
        """Take the next steps of a run of whole episodes. A batch is never empty, and may end mid-episode."""


def read_transitions(
    trace: Trace, start: int = 0, stop: int | None = None, *, batch_rows: int = BATCH_ROWS, with_frames: bool = True
) -> Iterator[Transitions]:
    """A trace's steps in batches, in order. `start` is the first row of an episode.

    Without frames, reading is a little faster, and `steps.frames` is 0.
    """
    skip = trace.unscored_columns if with_frames else (*trace.unscored_columns, "buttons")
    tracker = Tracker()
    for rows in trace.rows(start, stop, skip=skip, batch_rows=batch_rows):
        if steps := tracker.advance(rows):
            yield steps


def scan[AnyTally: Tally](
    traces: Iterable[Trace],
    begin: Callable[[Trace], AnyTally],
    *,
    workers: int | None = None,
    batch_rows: int = BATCH_ROWS,
    with_frames: bool = True,
) -> Iterator[AnyTally]:
    """Cut the traces into spans of whole episodes, fill a tally from `begin` for each, and yield those in order.

    Tallies are filled on several threads. The spans do not depend on `workers`, so nor does what is merged from them.
    """
    workers = min(workers or available_cores(), MAX_WORKERS)
    batch_rows = min(batch_rows, -(-BATCHES_AT_ONCE * batch_rows // workers))
    abandoned = Event()

    def fill(trace: Trace, start: int, stop: int) -> AnyTally:
        tally = begin(trace)
        for steps in read_transitions(trace, start, stop, batch_rows=batch_rows, with_frames=with_frames):
            if abandoned.is_set():
                break
            tally.add(steps)
        return tally

    spans = ((trace, start, stop) for trace in traces for start, stop in _spans(trace))
    if workers == 1:  # a new thread would have to fault in memory of its own
        yield from starmap(fill, spans)
        return
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[AnyTally]] = deque()
    try:
        for span in spans:
            pending.append(pool.submit(fill, *span))
            if len(pending) > workers + 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _spans(trace: Trace) -> Iterator[tuple[int, int]]:
    """Reading can only start at a row group, so each span begins with the first episode of one."""
    if 0 < trace.row_count <= SPAN_ROWS:
        yield 0, trace.row_count
        return
    bounds = trace.episodes.bounds
    start = 0
    for cut in bounds[np.searchsorted(bounds, [group.stop for group in trace.groups])].tolist():
        if cut - start >= SPAN_ROWS or start < cut == trace.row_count:
            yield start, cut
            start = cut
