"""Time and memory as the input grows."""

import tempfile
from itertools import product
from pathlib import Path

from timing import TRIFORCE, Figures, process
from traces import LAYOUTS, MILLION, write


def readers(traces: str) -> str:
    """The three commands that read traces, under one scheme."""
    costs = {name: process([TRIFORCE, name, traces, "--scheme", "flat"]) for name in ("rescore", "report", "audit")}
    baseline = costs["rescore"].seconds
    return "; ".join(
        f"`{name}` {seconds:.1f} s{f' ({seconds / baseline:.1f}x)' * (name != 'rescore')}, {megabytes:.0f} MB"
        for name, (seconds, megabytes) in costs.items()
    )


def recording(episodes: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        cost = process([TRIFORCE, "record", "--scenario", "sword", "--episodes", episodes, "--seed", 1], folder)
    return f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"


def measure() -> Figures:
    readers("samples")  # these two compile
    recording(2000)
    yield "The samples", readers("samples")
    for count, layout in product([MILLION, 10 * MILLION], LAYOUTS):
        with tempfile.TemporaryDirectory() as folder:
            yield f"{count:,} steps as {layout}", readers(str(write(Path(folder), count, layout)))
    for episodes in 2000, 8000, 32_000:
        yield f"Recording {episodes:,} episodes of `sword`", recording(episodes)
