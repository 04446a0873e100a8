"""Finds a way to a scenario's goal and then, along a route, quicker ones."""

import time
from collections.abc import Callable
from random import Random
from threading import Lock
from typing import Final, NamedTuple

import numpy as np

from data.errors import InputError
from data.rows import NO_ACTION, Ending
from replay.env.environment import Environment
from replay.env.shard import Shard
from replay.env.states import Trail
from replay.search.beam import LEAST_WIDTH, MOST_WIDTH, Beam
from replay.search.bursts import Attempt, Burst, Search
from replay.search.pioneer import Pioneer
from replay.zelda.ram import addresses as at

_WIDENING: Final = 4  # at most, from one pass to the next
_MARGIN: Final = 0.85  # of the time that is left, which a pass is planned to take
_STRIDE: Final = 32  # steps between the states that an episode is taken up with


class Episode(NamedTuple):
    """The better of two is the greater."""

    won: bool
    headway: tuple[int, ...]  # none for a win
    haste: int  # less its frames
    pieces: int  # of the Triforce
    place: int
    trail: Trail

    @property
    def frames(self) -> int:
        return -self.haste


class Exploration(NamedTuple):
    """What has been found, and how much was searched."""

    best: Episode  # the quickest win or, with none, the episode that got furthest
    first_win: float | None  # seconds into the search
    pieces: tuple[float, ...]  # when each piece of the Triforce was first won
    passes: int
    leg: int  # that this pass has got to
    rooms: int
    steps: int
    frames: int
    seconds: float
    share_spent: float  # of the budget


def explore(
    environment: Environment,
    seconds: float | None,
    steps: int | None = None,
    watch: Callable[[Exploration], object] = lambda so_far: None,
    *,
    shorten: bool = False,
    earlier: Trail | None = None,
) -> Exploration:
    """Search until the first win or, with `shorten` and a route, until wider passes gain nothing.

    Either budget ends it sooner. `earlier` is the best episode of a search that this one takes up. `watch` is shown
    the result again if it is interrupted.
    """
    explorer = _Explorer(environment, seconds, steps)
    if earlier:
        explorer.take_up(earlier)
    try:
        if not explorer.best.won:
            explorer.make_pass(watch)
        while shorten and environment.guidance != "none" and explorer.widen():
            before = explorer.best
            explorer.make_pass(watch)
            if explorer.width == MOST_WIDTH and explorer.best is before:
                break
    except KeyboardInterrupt:
        watch(explorer.so_far())
        raise
    return explorer.so_far()


class _Explorer:
    """The `Strategy` that a search sees. It keeps the records, and leaves the choices to a Beam or a Pioneer."""

    def __init__(self, environment: Environment, seconds: float | None, steps: int | None) -> None:
        self._environment, self._seconds, self._most_steps = environment, seconds, steps
        self.best = Episode(False, (), 0, 0, 0, Trail(environment.seed, 0))
        self.width = LEAST_WIDTH
        route = environment.shards[0].route
        self._strategy = (
            Pioneer(environment.scenario.menu) if environment.guidance == "none" else Beam(route, self.width)
        )
        self._rooms: set[int] = set()
        self._pieces: list[float] = []
        self._first_win: float | None = None
        self._started: float | None = None
        self._passes = self._steps = self._frames = 0
        self._last_share = 0.0  # of the budget, that the last pass took
        self._pass_is_won = False
        self._lock = Lock()

    def so_far(self) -> Exploration:
        leg = self._strategy.leg if isinstance(self._strategy, Beam) else 0
        found = self.best, self._first_win, tuple(self._pieces), self._passes, leg, len(self._rooms)
        return Exploration(*found, self._steps, self._frames, self._elapsed(), self._share_spent())

    def make_pass(self, watch: Callable[[Exploration], object]) -> None:
        guided, salt = isinstance(self._strategy, Beam), f" {self._passes} {self.best.frames}"
        search = Search(self._environment, self, self._strategy.burst_steps, not guided, salt)
        self._passes, self._pass_is_won = self._passes + 1, False
        search.burst(self._environment.shards[0])  # before the clock starts, since it may have to be compiled
        self._started, share = self._started or time.monotonic(), self._share_spent()
        search.run(lambda: self._pass_is_won or self._share_spent() >= 1, lambda: watch(self.so_far()))
        self._last_share = self._share_spent() - share

    def widen(self) -> bool:
        """Set up the widest pass that there is time for, if there is one."""
        room = _MARGIN * (1 - self._share_spent()) / self._last_share if self._last_share else 1
        width = int(min(self.width * min(room, _WIDENING), MOST_WIDTH)) // LEAST_WIDTH * LEAST_WIDTH
        if not (width and self.best.won and self._share_spent() < 1):
            return False
        self.width, self._strategy = width, Beam(self._environment.shards[0].route, width, is_hasty=True)
        return True

    def take_up(self, trail: Trail) -> None:
        shard = self._environment.shards[0]
        shard.follow(0, trail._replace(actions=b""))
        actions = np.full(shard.size, NO_ACTION, np.int8)
        for count, actions[0] in enumerate(trail.actions, start=1):
            if shard.status["ending"][0]:
                raise InputError("Its episode plays differently now: it was edited, or made by another release.")
            shard.step(actions)
            if not shard.status["ending"][0] and (len(trail.actions) - count) % _STRIDE == 0:
                state, steps = shard.save(0), shard.take().steps
                self._strategy.go_on_from(steps.records[-1], state)
        shard.take()
        self._note(shard, 0)

    def choose(self, count: int, random: Random) -> list[Attempt]:
        return self._strategy.choose(count, random)

    def review(self, burst: Burst, random: Random) -> None:
        self._strategy.review(burst, random)
        with self._lock:
            self._rooms.update(burst.steps.place.tolist())
            self._steps, self._frames = self._steps + len(burst.steps), self._frames + int(burst.steps.frames.sum())
            for env in range(burst.shard.size):
                self._note(burst.shard, env)

    def _note(self, shard: Shard, env: int) -> None:
        status, pieces = shard.status[env], int(shard.engine.memory[env, at.TRIFORCE]).bit_count()
        if (won := bool(status["ending"] == Ending.WIN.value)) or not status["ending"]:  # no search goes on from death
            self._pass_is_won |= won
            self._first_win = self._elapsed() if won and self._first_win is None else self._first_win
            self._pieces += [self._elapsed()] * (pieces - len(self._pieces))
            headway = () if won else (pieces, int(status["leg"]) + int(status["marks"]))
            if (merit := (won, headway, -int(status["frames"]))) > self.best[:3]:
                self.best = Episode(*merit, pieces, int(status["place"]), shard.trail(env))

    def _elapsed(self) -> float:
        return time.monotonic() - self._started if self._started else 0.0

    def _share_spent(self) -> float:
        return max(self._elapsed() / (self._seconds or np.inf), self._steps / (self._most_steps or np.inf))
