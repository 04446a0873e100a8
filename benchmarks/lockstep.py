"""Records the same seeds on both engines and compares every stored byte: `python benchmarks/lockstep.py [FRAMES]`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np

from data.batches import concatenate_rows
from data.rows import Ending, Ragged, Rows
from replay.env.policies import guide, random_policy
from replay.env.recording import play
from replay.env.shard import Policy
from replay.zelda.games import Game, load_game
from replay.zelda.ram import addresses as at
from replay.zelda.tasks.scenario import Scenario, built_in_scenarios, load_scenario

POLICIES = {"guide": guide(0.1), "random": random_policy}


def episodes(game: Game, scenario: Scenario, policy: Policy, engine: str) -> Iterator[Rows]:
    pieces: list[Rows] = []
    with closing(play(game, scenario, policy, seed=1, engine=engine, workers=1, steps=10**9)) as played:
        for piece in played:
            pieces.append(piece)
            if piece.ending[-1]:
                yield concatenate_rows(pieces)
                pieces = []


def same(ours: Rows, theirs: Rows) -> bool:
    def arrays(rows: Rows) -> list[np.ndarray]:
        return [array for column in rows for array in (column if isinstance(column, Ragged) else [column])]

    return all(map(np.array_equal, arrays(ours), arrays(theirs), strict=True))


def compare(game: Game, scenario: Scenario, policy: Policy, frames: int) -> Counter[str]:
    """Counts over whole episodes, until they hold that many frames."""
    counts: Counter[str] = Counter()
    with (
        closing(episodes(game, scenario, policy, "headless")) as headless,
        closing(episodes(game, scenario, policy, "retro")) as retro,
    ):
        while counts["frames"] < frames:
            ours, theirs = next(headless), next(retro)
            lengths = np.diff(theirs.buttons.offsets)[1:]
            counted = np.diff(theirs.ram[:, at.FRAME_COUNTER])  # the game does not count a frame that lags
            counts.update(
                episodes=1,
                identical=int(same(ours, theirs)),
                frames=int(lengths.sum()),
                lagging=int(np.count_nonzero((lengths - counted) % 256)),
                wins=int(theirs.ending[-1] == Ending.WIN),
                deaths=int(theirs.ending[-1] == Ending.DEATH),
            )
    return counts


def measure(frames: int = 50_000) -> list[tuple[str, str]]:
    game = load_game()
    files = [*built_in_scenarios(game.name).values()]
    if game.name == "zelda":
        files += sorted(Path(__file__).with_name("scenarios").glob("*.toml"))
    runs = list(product(files, POLICIES))
    counts = {
        f"lockstep, {file.stem}, {policy}": compare(
            game, load_scenario(file, game), POLICIES[policy], frames // len(runs)
        )
        for file, policy in runs
    }
    counts[f"lockstep, all of {game.name}"] = sum(counts.values(), Counter())
    return [
        (
            label,
            f"{count['identical']:,} of {count['episodes']:,} episodes identical ({count['frames']:,} frames, "
            f"{count['wins']} wins, {count['deaths']} deaths, {count['lagging']:,} steps with lag)",
        )
        for label, count in counts.items()
    ]


if __name__ == "__main__":
    for label, figure in measure(*map(int, sys.argv[1:])):
        print(f"{label}: {figure}")
