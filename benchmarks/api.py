"""The Python API: whole scripts on a small input, and calls on large ones."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from data.batches import slice_rows
from replay import Tracker, Transitions
from replay.zelda.actions import direction_of, kind_of
from rewards import load_scheme, score_episodes, score_steps

from timing import Figures, best, cold_and_warm
from traces import MILLION, sample_rows, write

SCRIPTS = {
    "A script that calls `score_steps` on the samples": "import rewards; rewards.score_steps('samples')",
    "A script that makes and resets an environment": "import gymnasium; gymnasium.make('training:Triforce-v0').reset()",
}


def measure() -> Figures:
    yield from cold_and_warm({label: [sys.executable, "-c", script] for label, script in SCRIPTS.items()})
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), MILLION)
        for function in score_episodes, score_steps:
            seconds = best(lambda function=function: function(folder), time.perf_counter)
            yield f"`{function.__name__}` on a million steps", f"{seconds:.2f} s"

    play, scheme = sample_rows(), load_scheme("hybrid")
    after = np.flatnonzero(play.step)
    pairs = (
        play.ram[after - 1],
        play.ram[after],
        *(np.vectorize(part)(play.action[after]) for part in (kind_of, direction_of)),
    )
    seconds = best(lambda: scheme.score(Transitions.from_ram(*pairs)))
    yield "`Transitions.from_ram` and `score`, on the samples at once", f"{len(after) / seconds:,.0f} steps/s"

    rows = [slice_rows(play, index, index + 1) for index in range(2000)]

    def one_by_one() -> None:
        tracker = Tracker()
        for row in rows:
            scheme.score(tracker.advance(row))

    yield "`Tracker.advance` and `score`, a step at a time", f"{best(one_by_one) / len(rows) * 1e6:.0f} µs a call"
