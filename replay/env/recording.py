"""Plays episodes on several cores, and yields their rows in the order that a trace holds them."""

import pickle
import time
from collections import defaultdict, deque
from collections.abc import Generator
from compression import zstd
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
_WAITING_BYTES_PER_WORKER = 200 << 20  # bounds memory, and what a crash can lose
_LOOSE_PIECES = 6  # of an episode; with more it waits compressed, or long episodes could not be played side by side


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
) -> Generator[Rows]:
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
            waiting: dict[int, _Queue] = defaultdict(_Queue)
            episode, steps_left = 0, steps or np.inf
            while episode != episodes:
                while not waiting[episode]:
                    crew.look_ahead(waiting, steps_left, workers * _WAITING_BYTES_PER_WORKER)
                    for piece in crew.collect():
                        waiting[int(piece.episode[0])].put(piece)
                    for job in jobs:
                        if job.done():
                            job.result()
                piece = waiting[episode].get()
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


class _Queue:
    """The pieces of an episode that wait for their turn."""

    def __init__(self) -> None:
        self._packed: deque[bytes] = deque()
        self._loose: deque[Rows] = deque()  # which come after those
        self._packed_size = self.steps = 0

    def __bool__(self) -> bool:
        return bool(self._packed or self._loose)

    @property
    def size(self) -> int:
        return self._packed_size + sum(piece.ram.nbytes + piece.walk.nbytes for piece in self._loose)

    def put(self, piece: Rows) -> None:
        self._loose.append(piece)
        self.steps += _steps_in(piece)
        while self._loose and (self._packed or len(self._loose) > _LOOSE_PIECES):  # each keeps its whole batch alive
            self._packed.append(zstd.compress(pickle.dumps(self._loose.popleft()), level=1))
            self._packed_size += len(self._packed[-1])

    def get(self) -> Rows:
        if self._packed:
            packed = self._packed.popleft()
            self._packed_size -= len(packed)
            piece = pickle.loads(zstd.decompress(packed))
        else:
            piece = self._loose.popleft()
        self.steps -= _steps_in(piece)
        return piece


class _Crew:
    """What the worker threads share."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._deliveries: SimpleQueue[list[Rows]] = SimpleQueue()
        self._horizon = np.inf  # later episodes pause
        self.dismissed = False

    def look_ahead(self, waiting: dict[int, _Queue], steps: float, size: int) -> None:
        """Pause the episodes that have more than so many steps, or bytes, waiting before them."""
        for episode in sorted(waiting):
            steps, size = steps - waiting[episode].steps, size - waiting[episode].size
            if min(steps, size) <= 0:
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
