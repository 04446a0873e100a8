"""Plays episodes on several cores, and yields their rows in the order that a trace holds them."""

import time
from collections import defaultdict
from collections.abc import Generator
from queue import Empty, SimpleQueue

import numpy as np

from data.batches import ended, slice_rows, split_episodes
from data.rows import NO_ACTION, Rows
from replay.console.engines import ENGINES, choose_engine
from replay.cores import available_cores
from replay.env.environment import Environment
from replay.env.shard import Actions, Policy, Shard
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario

_STEPS_PER_DELIVERY = 128
_MOST_DELIVERIES = 16
_NAP = 0.01  # seconds
_WAITING_ROWS_PER_WORKER = 50_000  # bounds memory, and what a crash can lose


def play(
    game: Game,
    scenario: Scenario,
    policy: Policy,
    *,
    seed: int,
    episodes: int | None = None,
    steps: int | None = None,
    guidance: str | None = None,
    engine: str = "auto",
    workers: int | None = None,
) -> Generator[Rows, None, None]:
    """Episodes 0, 1, ... in pieces, until there are that many episodes or exactly that many steps."""
    engine = choose_engine(engine, game.verified)
    workers = min(workers or available_cores(), episodes or steps or 1)
    batch = ENGINES[engine].batch
    num_envs = min(batch * workers, episodes or batch * workers)
    crew = _Crew(policy)
    with Environment(game, scenario, num_envs, guidance=guidance, engine=engine, workers=workers) as environment:
        environment.number_episodes(seed, queued=True, stop=episodes)
        try:
            jobs = environment.start(crew.work)
            waiting: dict[int, list[Rows]] = defaultdict(list)
            episode, steps_left = 0, steps or np.inf
            while episode != episodes:
                while not waiting[episode]:
                    crew.look_ahead(waiting, min(steps_left, workers * _WAITING_ROWS_PER_WORKER))
                    for piece in crew.collect():
                        waiting[int(piece.episode[0])].append(piece)
                    for job in jobs:
                        if job.done():
                            job.result()
                piece = waiting[episode].pop(0)
                steps_left -= _steps_in(piece)
                if steps_left <= 0:
                    yield ended(slice_rows(piece, 0, len(piece.step) + int(steps_left)))
                    return
                yield piece
                if piece.ending[-1]:
                    del waiting[episode]
                    episode += 1
        finally:
            crew.dismissed = True


def _steps_in(piece: Rows) -> int:
    return len(piece.step) - int(piece.step[0] == 0)


class _Crew:
    """What the worker threads share."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._deliveries: SimpleQueue[list[Rows]] = SimpleQueue()
        self._horizon = np.inf  # later episodes pause
        self.dismissed = False

    def look_ahead(self, waiting: dict[int, list[Rows]], budget: float) -> None:
        """Pause the episodes that have more than a budget of steps waiting before them."""
        for episode in sorted(waiting):
            budget -= sum(map(_steps_in, waiting[episode]))
            if budget <= 0:
                self._horizon = episode - 1
                return
        self._horizon = np.inf

    def collect(self) -> list[Rows]:
        try:
            return self._deliveries.get(timeout=0.1)
        except Empty:
            return []

    def work(self, shard: Shard) -> None:
        while not self.dismissed:
            shard.play(self._act, _STEPS_PER_DELIVERY)
            if len((rows := shard.take_rows()).step):
                self._deliveries.put(list(split_episodes(rows)))
            else:
                time.sleep(_NAP)
            while self._deliveries.qsize() > _MOST_DELIVERIES and not self.dismissed:  # the writer is behind
                time.sleep(_NAP)

    def _act(self, shard: Shard) -> Actions:
        actions = self._policy(shard)
        if self._horizon != np.inf:
            actions[shard.status["episode"] > self._horizon] = NO_ACTION
        return actions
