"""The headless engine against stable-retro's bare step, on the guide's way through the first dungeon."""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from data.writer import TraceWriter
from replay.console.emulator import MASK_ORDER, Emulator
from replay.console.headless import HeadlessEngine
from replay.env.environment import Environment, trace_info
from replay.env.policies import guide
from replay.env.recording import play
from replay.pad import MAX_FRAMES
from replay.zelda.controller import controller
from replay.zelda.games import Game, load_game
from replay.zelda.tasks.scenario import Scenario, load_scenario

from timing import best, cold_and_warm

CONSOLES, STEPS, SEED = 16, 500, 0
POLICY = guide(0.05)
START = """
from replay.console.headless import HeadlessEngine
from replay.zelda.games import load_game
HeadlessEngine(load_game().rom, 1)
"""
# Each returns how many frames it ran.
Run = Callable[[], int]


def headless_run(game: Game, scenario: Scenario, translates: bool = True) -> Run:
    """Plays once with the guide. The run repeats its actions, with nothing but the engine."""
    (shard,), script = Environment(game, scenario, CONSOLES, seed=SEED, engine="headless").shards, []
    shard.restart()
    starts = [shard.engine.snapshot(console) for console in range(CONSOLES)]
    for _ in range(STEPS):
        script.append(np.where(shard.status["ending"], -1, POLICY(shard)).astype(np.int8))
        shard.step(script[-1])
    engine = HeadlessEngine(game.rom, CONSOLES, translates)

    def run() -> int:
        buttons, frames = np.zeros((CONSOLES, MAX_FRAMES), np.uint8), np.zeros((STEPS, CONSOLES), np.int32)
        for console, start in enumerate(starts):
            engine.restore(console, start)
        for actions, counts in zip(script, frames, strict=True):
            engine.act(controller, actions, buttons, counts)
        return int(frames.sum())

    return run


def retro_run(game: Game, scenario: Scenario) -> Run:
    with Environment(game, scenario, seed=SEED, engine="retro") as environment:
        (shard,) = environment.shards
        shard.restart()
        start = shard.engine.snapshot(0)
        for _ in range(STEPS):
            shard.step(POLICY(shard))
        buttons = shard.take_rows().buttons.values
    emulator, masks = Emulator(game.rom), (buttons[:, None] & np.array(MASK_ORDER) != 0).astype(np.uint8)

    def run() -> int:
        emulator.restore(start)
        for mask in masks:
            emulator.core.set_button_mask(mask, 0)
            emulator.core.step()
        return len(masks)

    return run


def record(game: Game, scenario: Scenario) -> int:
    frames = 0
    with (
        tempfile.TemporaryDirectory() as folder,
        TraceWriter(Path(folder, "trace.parquet"), trace_info(game, scenario, "guide", SEED)) as writer,
    ):
        for rows in play(game, scenario, POLICY, seed=SEED, episodes=100, engine="headless", workers=1):
            writer.write(rows)
            frames += int(rows.buttons.offsets[-1] - rows.buttons.offsets[0])
    return frames


def together(*runs: Run) -> int:
    with ThreadPoolExecutor(len(runs)) as pool:
        return sum(pool.map(lambda run: run() + run(), runs))


def rate(run: Run, clock: Callable[[], float] = time.process_time, tries: int = 3) -> float:
    """Frames a second, at the best of a few tries."""

    frames: list[int] = []
    seconds = best(lambda: frames.append(run()), clock, tries)
    return frames[0] / seconds


def measure() -> list[tuple[str, str]]:
    game = load_game()
    scenario = load_scenario("dungeon1", game)
    recording = rate(partial(record, game, scenario))  # first, since it also leaves the code translated
    first, second = headless_run(game, scenario), headless_run(game, scenario)
    retro, headless = rate(retro_run(game, scenario)), rate(first)
    interpreted = rate(headless_run(game, scenario, translates=False), tries=1)
    one, two = (rate(partial(together, *runs), time.perf_counter) for runs in ([first], [first, second]))
    tracemalloc.start()
    many = HeadlessEngine(game.rom, 1024)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return [
        (f"stable-retro's bare step ({game.name})", f"{retro:,.0f} frames/s per core"),
        ("headless engine", f"{headless:,.0f} frames/s per core, {headless / retro:.0f} times stable-retro"),
        ("headless engine, interpreting only", f"{interpreted:,.0f} frames/s, {interpreted / retro:.1f} times"),
        ("headless engine, two threads", f"{two:,.0f} frames/s, {two / one:.2f} times one"),
        ("recording to Parquet", f"{recording:,.0f} frames/s per core, {recording / headless:.0%} of the engine's"),
        (f"{len(many.memory):,} consoles", f"{held / 1e6:.0f} MB"),
        *cold_and_warm({"starting Python and an engine": [sys.executable, "-c", START]}),
    ]
