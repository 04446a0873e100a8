"""The figures of docs/explore.md: `python benchmarks/quest.py [NAME ...]`, with the real game."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from data.reader import find_traces
from data.rows import Rows
from replay.console.emulator import Emulator
from replay.cores import available_cores
from replay.pad import FRAMES_PER_SECOND
from replay.zelda.games import load_game
from replay.zelda.ram import addresses as at

from timing import TRIFORCE

SEARCHES = {
    "quest": [f"--scenario=first-quest --seed={seed}" for seed in range(3)],
    "dungeons": [f"--scenario=dungeon{level} --seed=0" for level in range(1, 10)],
    "shorter": ["--scenario=first-quest --seed=0 --minutes=10"],
    "unguided": ["--scenario=first-quest --guidance=none --seed=0 --minutes=30"],
}


def rows_that_differ(rows: Rows) -> int:
    """When the buttons alone are played on stable-retro, from power-on."""
    emulator = Emulator(load_game().rom)
    kept, differing = np.r_[: at.UNPUBLISHED_START, at.UNPUBLISHED_END : rows.ram.shape[1]], 0
    for ram, buttons in zip(rows.ram, np.split(rows.buttons.values, rows.buttons.offsets[1:-1]), strict=True):
        for held in buttons.tolist():
            emulator.frame(held)
        differing += not np.array_equal(emulator.memory[kept], ram[kept])
    return differing


def measure(options: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        started, path = time.monotonic(), Path(folder, "found.parquet")
        command = [TRIFORCE, "explore", *options.split(), f"--out={path}", "--json"]
        found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        minutes, seconds = divmod(round(found["episode_frames"] / FRAMES_PER_SECOND), 60)
        figure = f"won: {found['won']}, {minutes}:{seconds:02} of play, {time.monotonic() - started:.0f} s in all"
        figure += f", {found['steps']:,} steps, pieces after {[round(each) for each in found['pieces']]} s"
        (rows,) = find_traces([path])[0].whole_episodes()
        return figure + (f", {rows_that_differ(rows)} rows differ" if "first-quest" in options else "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="all, unless given")
    parser.add_argument("--workers", type=int, default=available_cores())
    chosen = parser.parse_args()
    for name in chosen.names or SEARCHES:
        for each in SEARCHES[name]:
            print(f"{each}: {measure(f'{each} --workers={chosen.workers}')}", flush=True)
