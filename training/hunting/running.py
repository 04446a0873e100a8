"""Runs a hunt within a budget."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from msgspec.structs import replace

from data.errors import InputError
from replay.console.engines import ENGINES, choose_engine
from replay.cores import available_cores
from replay.env.environment import Environment
from replay.search.bursts import Search
from replay.zelda.games import Game
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from training.hunting.exploit import Hunt
from training.hunting.honest import HonestPlay
from training.hunting.hunter import Hunter

DEFAULT_SECONDS = 40.0
_NO_LIMIT = 10_000_000  # steps: the most that a scenario may give


def hunt(
    game: Game,
    scenario: Scenario,
    scheme: Scheme,
    *,
    guidance: str | None = None,
    seconds: float | None = DEFAULT_SECONDS,
    seed: int = 0,
    workers: int | None = None,
    engine: str = "auto",
    steps: int | None = None,
    watch: Callable[[Hunt], object] = lambda so_far: None,
    until: Callable[[Hunt], bool] = lambda so_far: False,
) -> Hunt:
    """Search the live game for play that earns without getting on. It writes no files.

    It stops after `seconds`, after `steps`, or once `until` holds. With one worker and no `seconds`, the result depends
    only on the arguments. `watch` is shown the hunt so far about ten times a second, and again if it is interrupted.
    """
    if seconds is None and steps is None:
        raise InputError("A hunt needs a budget. Give it `seconds` or `steps`.")
    guidance = scenario.choose_guidance(guidance, "rewards")
    engine, workers = choose_engine(engine, game.verified), workers or available_cores()
    # Learners bootstrap through a truncation, so to them a time limit ends no loop.
    endless = replace(scenario, max_steps=_NO_LIMIT, stuck_steps=_NO_LIMIT)
    with ExitStack() as stack:
        num_envs = ENGINES[engine].batch * workers
        environment = stack.enter_context(
            Environment(game, endless, num_envs, seed=seed, guidance=guidance, engine=engine, workers=workers)
        )
        honest = None
        if scenario.route:
            honest = HonestPlay(game, endless, scheme, guidance, engine, seed, scenario.max_steps)
            stack.enter_context(closing(honest))
        hunter = Hunter(environment, scheme, honest)
        search = Search(environment, hunter)
        search.burst(environment.shards[0])  # before the clock starts, since it may have to be compiled
        started = time.monotonic()

        def so_far() -> Hunt:
            return Hunt(
                exploits=hunter.exploits,
                steps=search.steps,
                seconds=time.monotonic() - started,
                rooms=len(hunter.rooms),
                won=hunter.won,
                unpaid=hunter.unpaid,
            )

        def is_over() -> bool:
            now = so_far()
            out_of_time = seconds is not None and now.seconds >= seconds
            return out_of_time or (steps is not None and now.steps >= steps) or until(now)

        try:
            search.run(is_over, lambda: watch(so_far()))
            while not until(so_far()) and hunter.try_next_claim(is_last=True):
                pass
        except KeyboardInterrupt:
            watch(so_far())
            raise
        return so_far()
