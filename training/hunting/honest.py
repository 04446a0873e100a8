"""Honest play: the guide, from the scenario's start or from the end of a trail, until it wins."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from data.rows import Ending
from replay.env.environment import Environment
from replay.env.shard import Shard
from replay.env.states import State, Trail
from replay.zelda.events.facts import Step
from replay.zelda.games import Game
from replay.zelda.tasks.guide import guide_actions
from replay.zelda.tasks.scenario import Scenario
from rewards import Scheme
from rewards.scoring.scores import Reals
from training.hunting.accounts import Accounts, discounted, score

PLAYERS = 6
_MISTAKES = 0.01  # without any, the players would hardly differ
_STRIDE = 12  # steps between saves
_SETBACKS = 12  # how often all of the players may lose before there is said to be no win
_GRACE = 10  # strides that the others get after the first win

Watch = Callable[[Step, State], object]  # is shown states on the way, each with the step that led to it


class Stride(NamedTuple):
    """A few steps of a player, and where they led."""

    earlier: Stride | None
    states: list[State]  # in each environment
    terms: Reals
    net: Reals


class Win(NamedTuple):
    terms: Reals  # (terms, steps)
    net: Reals
    states: list[tuple[int, State]]  # on the way, each with the steps before it


class HonestPlay:
    """Under guidance `none` the guide plays in a twin that has the route, and the real environment copies it."""

    def __init__(
        self, game: Game, scenario: Scenario, scheme: Scheme, guidance: str, engine: str, seed: int, most_steps: int
    ) -> None:
        self._scheme, self._most_steps, self._luck = scheme, most_steps, np.random.default_rng(seed)
        with ExitStack() as stack:
            self._shards: list[Shard] = []
            for each in [guidance, "rewards"] if guidance == "none" else [guidance]:
                environment = Environment(game, scenario, PLAYERS, seed=seed, guidance=each, engine=engine)
                self._shards.append(stack.enter_context(environment).shards[0])
            self.close = stack.pop_all().close

    def wins(self, trail: Trail | None, watch: Watch | None = None) -> list[Win]:
        """The best first. A player who loses takes over another's game, so there is a win from most states."""
        real, pilot = self._shards[0], self._shards[-1]
        players: list[Stride | None] = [*self._begin(trail)]
        if pilot.status["ending"].any():  # the trail has left the route for good
            return []
        wins: list[Stride] = []
        setbacks, grace = 0, _GRACE
        for _ in range(0, self._most_steps, _STRIDE):
            played = self._stride(players, watch)
            living = [each for env, each in played.items() if not pilot.status["ending"][env]]
            for env in played:
                players[env] = played[env]
                if real.status["ending"][env] == Ending.WIN.value:
                    wins.append(played[env])
                    players[env] = None
                elif pilot.status["ending"][env]:
                    setbacks += not living
                    players[env] = living[env % len(living)] if living else _back(played[env], 1 + env)
                    self._restore(env, players[env])
            grace -= bool(wins)
            if not any(players) or not grace or setbacks > _SETBACKS * PLAYERS:
                break
        return sorted(map(_win, wins), key=lambda win: -discounted(win.net, self._scheme.gamma))

    def _begin(self, trail: Trail | None) -> list[Stride]:
        for shard in self._shards:
            shard.status["ending"] = Ending.STOPPED.value
            if trail:
                shard.follow(0, trail)
            else:
                shard.restart()
        self._take()
        nothing = np.zeros((len(self._scheme.paid), 0)), np.zeros(0)
        envs = [0] * PLAYERS if trail else range(PLAYERS)
        players = [Stride(None, [shard.save(env) for shard in self._shards], *nothing) for env in envs]
        for env, player in enumerate(players):
            self._restore(env, player)
        return players

    def _stride(self, players: list[Stride | None], watch: Watch | None) -> dict[int, Stride]:
        pilot = self._shards[-1]
        for _ in range(_STRIDE):
            actions = guide_actions(pilot.engine.memory, pilot.views, self._luck.random(PLAYERS), _MISTAKES)
            for shard in self._shards:
                shard.step(actions)
        accounts = self._take()
        strides = {}
        for env, player in enumerate(players):
            if player:
                own = accounts.steps.env_index == env
                states = [shard.save(env) for shard in self._shards]
                strides[env] = Stride(player, states, accounts.terms[:, own], accounts.net[own])
                if watch and not pilot.status["ending"][env]:
                    watch(accounts.steps.records[own][-1], states[0])
        return strides

    def _take(self) -> Accounts:
        steps, *_ = [shard.take().steps for shard in self._shards]
        return score(self._scheme, steps)

    def _restore(self, env: int, stride: Stride | None) -> None:
        for shard, state in zip(self._shards, stride.states if stride else (), strict=True):
            shard.restore(env, state)


def _back(stride: Stride, count: int) -> Stride:
    for _ in range(count):
        stride = stride.earlier or stride
    return stride


def _win(last: Stride) -> Win:
    strides = [last]
    while strides[-1].earlier:
        strides.append(strides[-1].earlier)
    strides.reverse()
    steps_before = np.cumsum([len(each.net) for each in strides]).tolist()
    return Win(
        np.concatenate([each.terms for each in strides], axis=1),
        np.concatenate([each.net for each in strides]),
        [(steps, each.states[0]) for steps, each in zip(steps_before[:-1], strides, strict=False)],
    )
