"""Plays episodes on several cores, and yields their rows in the order that a trace holds them."""

import time
from collections import defaultdict
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from queue import Empty, SimpleQueue

import numpy as np

from data.batches import ended, slice_rows, split_episodes
from data.rows import NO_ACTION, Ending, Rows
from replay.console.engines import ENGINES, choose_engine
from replay.cores import available_cores
from replay.env.policies import Policy
from replay.env.shard import Players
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
    engine: str = "auto",
    workers: int | None = None,
) -> Generator[Rows, None, None]:
    """Episodes 0, 1, ... in pieces, until there are that many episodes or exactly that many steps."""
    engine = choose_engine(engine, game.verified)
    workers = min(workers or available_cores(), episodes or steps or 1)
    batch = ENGINES[engine].batch
    consoles = min(batch, -(-episodes // workers)) if episodes else batch
    crew = _Crew(policy, episodes)
    with ThreadPoolExecutor(workers) as pool:
        try:
            jobs = [pool.submit(crew.work, game, scenario, engine, consoles, seed) for _ in range(workers)]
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

    def __init__(self, policy: Policy, episodes: int | None) -> None:
        self._policy = policy
        self._unclaimed = iter(range(episodes)) if episodes else count()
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

    def work(self, game: Game, scenario: Scenario, engine: str, consoles: int, seed: int) -> None:
        with closing(Players(game, scenario, engine, consoles, seed)) as players:
            ending, episode = players.status["ending"], players.status["episode"]
            ending[:] = Ending.STOPPED
            while not self.dismissed:
                for _ in range(_STEPS_PER_DELIVERY):
                    if ending.any():
                        self._begin_episodes(players)
                        if ending.all():
                            break
                    actions = self._policy(players)
                    if self._horizon != np.inf:
                        actions[episode > self._horizon] = NO_ACTION
                    players.step(actions)
                rows, _ = players.take_rows()
                if len(rows.step):
                    self._deliveries.put(list(split_episodes(rows)))
                else:
                    time.sleep(_NAP)
                while self._deliveries.qsize() > _MOST_DELIVERIES and not self.dismissed:  # the writer is behind
                    time.sleep(_NAP)

    def _begin_episodes(self, players: Players) -> None:
        for console in np.flatnonzero(players.status["ending"]).tolist():
            if (episode := next(self._unclaimed, None)) is not None:
                players.begin(console, episode)
