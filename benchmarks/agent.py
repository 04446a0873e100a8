"""The figures of docs/quest.md: `python benchmarks/agent.py [SCENARIO ...]`, with the real game."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from quest import rows_that_differ

from data.format import ENDING_NAMES
from data.reader import find_traces
from data.rows import Ending
from replay.cores import available_cores
from replay.pad import FRAMES_PER_SECOND
from replay.zelda.ram.state import place, place_name

from timing import TRIFORCE

EPISODES = {"first-quest": 1000, "first-triforce": 1000, **{f"dungeon{level}": 200 for level in range(1, 10)}}
REPLAYS = 20


def describe(path: Path) -> str:
    """Counted from the trace, and not taken from what `record` printed."""
    endings: Counter[str] = Counter()
    starts, frames, written = set(), [], 0
    for rows in find_traces([path])[0].whole_episodes():
        won = rows.ending[-1] == Ending.WIN
        endings["win" if won else f"{ENDING_NAMES[rows.ending[-1]]} in {place_name(place(rows.ram[-1]))}"] += 1
        starts.add(rows.ram[0].tobytes())
        frames += [np.ptp(rows.buttons.offsets)] * bool(won)
        written += np.ptp(rows.writes.offsets)
    minutes = np.median(frames) / FRAMES_PER_SECOND / 60 if frames else np.nan
    return (
        f"{len(starts)} starts, {written} bytes written, a median win of {minutes:.1f} minutes, {endings.most_common()}"
    )


def replay(path: Path) -> list[int]:
    wins = (rows for rows in find_traces([path])[0].whole_episodes() if rows.ending[-1] == Ending.WIN)
    # A process can hold only one stable-retro console.
    with ProcessPoolExecutor(available_cores(), get_context("spawn"), max_tasks_per_child=1) as pool:
        return list(pool.map(rows_that_differ, islice(wins, REPLAYS)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help="all, unless given")
    parser.add_argument("--policy", default="pretrained")
    parser.add_argument("--seed", default=2027)
    chosen = parser.parse_args()
    for name in chosen.scenarios or EPISODES:
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "played.parquet")
            options = f"--scenario={name}", f"--episodes={EPISODES[name]}", f"--seed={chosen.seed}", f"--out={trace}"
            command = [TRIFORCE, "record", f"--policy={chosen.policy}", *options, "--json"]
            played = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
            print(f"{name}: {played['wins']} of {played['finished']} won, {played['steps']:,} steps", end="")
            print(f" in {played['seconds']:.0f} s, {trace.stat().st_size / 1e6:.0f} MB; {describe(trace)}", flush=True)
            if name == "first-quest":
                print(f"rows that differ on stable-retro, by win: {replay(trace)}", flush=True)
