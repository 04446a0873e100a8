"""A person plays a scenario, and the play becomes rows."""

from collections.abc import Generator
from contextlib import closing
from itertools import count
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from data.batches import ended
from data.rows import Rows
from replay.console.local import LocalEngine
from replay.env.environment import Environment
from replay.movies.cutting import Cutter
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario


class Person(Protocol):
    has_left: bool

    def get_ready(self, screen: NDArray[np.uint8]) -> None:
        """Look at an episode's first picture, for as long as it takes."""

    def buttons(self) -> int: ...

    def watch(self, screen: NDArray[np.uint8]) -> None:
        """Look at a frame, for as long as a frame lasts."""

    def hear(self, rows: Rows) -> None:
        """Learn of a finished step, and with an episode's first, of its start."""


def play_live(
    game: Game,
    scenario: Scenario,
    person: Person,
    *,
    seed: int,
    episodes: int | None = None,
    steps: int | None = None,
    guidance: str | None = None,
) -> Generator[Rows]:
    """A piece per step, until the person leaves, or there are that many episodes or steps."""
    with closing(LocalEngine(game.rom)) as engine:
        (shard,) = Environment(game, scenario, seed=seed, guidance=guidance, engine=engine).shards

        def play_frame(buttons: int) -> None:
            engine.frame(buttons)
            person.watch(engine.emulator.screen())

        played = 0
        for _ in range(episodes) if episodes else count():
            shard.restart()
            start = engine.snapshot()
            engine.frame(0)  # a save state holds no picture
            person.get_ready(engine.emulator.screen())
            engine.restore(0, start)
            cutter = Cutter(shard, person.buttons, play_frame)
            while not (person.has_left or shard.status["ending"][0]):
                cutter.step()
                played += 1
                rows = shard.take_rows()
                if person.has_left or played == steps:
                    rows = ended(rows)
                person.hear(rows)
                yield rows
                if played == steps:
                    return
            if person.has_left:
                return
