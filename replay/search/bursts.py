"""The search itself: restore a state in each environment, play a short burst, and show the result to a strategy."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, wait
from random import Random
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from replay.env.environment import Environment
from replay.env.shard import Shard
from replay.env.states import State
from replay.search.archive import Entry
from replay.search.habits import Plan, Player
from replay.transitions import Transitions
from replay.transitions.batch import Indices

BURST_STEPS = 16
_MOST_DOORS = 2  # that a burst saves a state after
_WATCH_SECONDS = 0.1


class Attempt(NamedTuple):
    start: Entry | None  # None is a new episode
    plan: Plan
    purpose: Any = None  # the strategy's own note


class Stop(NamedTuple):
    """A state that was saved on the way. The episode had not ended."""

    steps: int  # of the burst, before it
    state: State


class Excursion(NamedTuple):
    """One environment's part of a burst."""

    attempt: Attempt
    rows: Indices  # of the burst's steps, in order
    stops: list[Stop]


class Burst(NamedTuple):
    shard: Shard  # as the burst left it
    steps: Transitions
    ram: NDArray[np.uint8]  # after each of them
    excursions: list[Excursion]  # by environment


class Strategy(Protocol):
    """Every shard's thread calls these, at any time."""

    def choose(self, count: int, random: Random) -> list[Attempt]: ...

    def review(self, burst: Burst, random: Random) -> None:
        """Keep what is worth going on from. Under terms that remember, score the steps before sharing a state."""


class Search:
    """With one shard, what it plays depends only on the environment's seed, the salt and the strategy."""

    def __init__(
        self,
        environment: Environment,
        strategy: Strategy,
        length: int = BURST_STEPS,
        pause: bool = True,
        salt: str = "",
    ) -> None:
        self._environment, self._strategy, self._length, self._pause = environment, strategy, length, pause
        self._randoms = {shard: Random(f"{environment.seed} {shard.span.start}{salt}") for shard in environment.shards}
        self._players = {shard: Player(shard, random) for shard, random in self._randoms.items()}
        self._steps = dict.fromkeys(environment.shards, 0)

    @property
    def steps(self) -> int:
        return sum(self._steps.values())

    def run(self, is_over: Callable[[], bool], watch: Callable[[], object] = lambda: None) -> None:
        """Search on every shard. This thread only watches, so Ctrl-C cannot land in the middle of a burst."""
        abandoned = False

        def work(shard: Shard) -> None:
            while not (abandoned or is_over()):
                self.burst(shard)

        jobs = self._environment.start(work)
        try:
            while True:
                done, running = wait(jobs, _WATCH_SECONDS, FIRST_EXCEPTION)
                for job in done:
                    job.result()
                if not running:
                    return
                watch()
        finally:
            abandoned = True
            wait(jobs)

    def burst(self, shard: Shard) -> None:
        random, player = self._randoms[shard], self._players[shard]
        attempts = self._strategy.choose(shard.size, random)
        for env, attempt in enumerate(attempts):
            if attempt.start:
                shard.restore(env, attempt.start.state)
            else:
                shard.restart(np.array([env]))
        player.adopt([attempt.plan for attempt in attempts])
        stops = _play(shard, player, random, self._length, self._pause)
        played, _, steps = shard.take()
        order = np.argsort(steps.env_index, kind="stable")
        rows = np.split(order, np.searchsorted(steps.env_index[order], np.arange(1, shard.size)))
        self._steps[shard] += len(steps)
        excursions = list(map(Excursion, attempts, rows, stops, strict=False))
        self._strategy.review(Burst(shard, steps, played.ram[played.step > 0], excursions), random)


def _play(shard: Shard, player: Player, random: Random, length: int, pause: bool) -> list[list[Stop]]:
    """Saving costs half a step, so it saves only at the end or, with `pause`, at one random step and at doors too."""
    stops: list[list[Stop]] = [[] for _ in range(shard.size)]
    pauses = np.array([random.randrange(1, length) for _ in stops])
    places, endings, doors = shard.status["place"], shard.status["ending"], np.zeros(shard.size, int)
    for step in range(1, length + 1):
        before = places.copy()
        shard.step(player.act())
        moved_on = places != before
        doors += moved_on
        wanted = ((moved_on & (doors <= _MOST_DOORS)) | (pauses == step)) & pause | (step == length)
        for env in (wanted & (endings == 0)).nonzero()[0].tolist():
            stops[env].append(Stop(step, shard.save(env)))
    return stops
