"""The one batched environment. Recording, PPO, search, movies and Gymnasium differ only in who picks the actions."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count
from typing import Self

import numpy as np

from data.rows import Rows, TraceInfo
from replay.console.engine import Engine
from replay.console.engines import choose_engine, open_engine
from replay.cores import share_out
from replay.env.shard import Shard, Starts
from replay.env.states import Trail
from replay.env.surveying import fit
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario


class Environment:
    """`num_envs` consoles that play a scenario, in a shard for each thread. No result depends on how many those are.

    Episode i depends only on the seed and i. Environment k plays episodes k, k + num_envs, and so on. `starts` is a
    curriculum's hook, and `engine` is a name, or a lone console that is already open.
    """

    def __init__(
        self,
        game: Game,
        scenario: Scenario,
        num_envs: int = 1,
        *,
        seed: int = 0,
        guidance: str | None = None,
        engine: str | Engine = "auto",
        workers: int = 1,
        starts: Starts | None = None,
    ) -> None:
        self.game, self.num_envs = game, num_envs
        self.scenario = fit(scenario, game) if scenario.milestones else scenario
        self.guidance = scenario.choose_guidance(guidance)
        self._engine = choose_engine(engine, game.verified) if isinstance(engine, str) else engine
        self.shards: list[Shard] = []
        self._engines = ExitStack()
        shares = share_out(range(num_envs), workers)
        self._pool = ThreadPoolExecutor(len(shares), "shard")
        try:
            self.shards = self._in_parallel(self._open_shard, shares)
        except BaseException:
            self.close()
            raise
        for shard in self.shards:
            shard.starts = starts
        self.number_episodes(seed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def number_episodes(self, seed: int, first: int = 0, *, queued: bool = False, stop: int | None = None) -> None:
        """Set the episodes to come. If `queued`, those up to `stop` each go to the next environment that is free."""
        self.seed = seed
        queue = count(first) if stop is None else iter(range(first, stop))
        for shard in self.shards:
            envs = range(self.num_envs)[shard.span]
            shard.seed = seed
            shard.numbers = [queue if queued else count(first + env, self.num_envs) for env in envs]

    def each[Result](self, work: Callable[[Shard], Result]) -> list[Result]:
        """Do the work on every shard at once. None waits for another until the end, since steps differ in length."""
        return self._in_parallel(work, self.shards)

    def start[Result](self, work: Callable[[Shard], Result]) -> list[Future[Result]]:
        """The same, in the background."""
        return [self._pool.submit(work, shard) for shard in self.shards]

    def rows_along(self, trail: Trail, episode: int) -> Rows:
        """A whole episode under this number, played again on a spare console, for a trace of the trail's seed."""
        with Environment(self.game, self.scenario, guidance=self.guidance, engine=self._engine) as spare:
            spare.shards[0].follow(0, trail)
            rows = spare.shards[0].take_rows()
        return rows._replace(episode=np.full_like(rows.episode, episode))

    def trace_info(self, policy_name: str) -> TraceInfo:
        return trace_info(self.game, self.scenario, policy_name, self.seed, self.guidance)

    def close(self) -> None:
        for shard in self.shards:
            shard.halted = True
        self._pool.shutdown()
        self._engines.close()

    def _in_parallel[Result](self, work: Callable[..., Result], items: list) -> list[Result]:
        if len(items) == 1:
            return [work(items[0])]
        others = [self._pool.submit(work, item) for item in items[1:]]
        return [work(items[0]), *(other.result() for other in others)]

    def _open_shard(self, share: range) -> Shard:
        engine = self._engine
        if isinstance(engine, str):
            engine = self._engines.enter_context(closing(open_engine(engine, self.game.rom, len(share))))
        return Shard(self.game, self.scenario, self.guidance, engine, slice(share.start, share.stop))


def trace_info(game: Game, scenario: Scenario, policy_name: str, seed: int, guidance: str | None = None) -> TraceInfo:
    return TraceInfo(
        game=game.name,
        rom_sha1=game.sha1,
        scenario_name=scenario.name,
        scenario=scenario.as_data(),
        policy=policy_name,
        seed=seed,
        guidance=scenario.choose_guidance(guidance),
    )
