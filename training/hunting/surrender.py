"""Picks the losses and the places to idle that are most likely to beat trying."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from data.rows import Ending
from replay.env.states import State, Trail
from replay.search.bursts import Burst
from replay.zelda.actions import WAIT_ACTION
from training.hunting.accounts import TINY, Accounts, Profile, discounted
from training.hunting.honest import Win
from training.hunting.laps import LEAST_STEPS

_LEAST_WARNING = 6  # steps before a loss: any later, and honest play would seldom get away
_MOST_IDLINGS = 6


class Surrender(NamedTuple):
    trail: Trail
    start: int  # the step after which Link stops trying
    margin: float  # over what trying is usually worth there


class Surrenders:
    """`wins` are honest ones from the scenario's start. They say roughly what trying is worth in each room."""

    def __init__(self, wins: list[Win], profile: Profile, gamma: float) -> None:
        self._profile, self._gamma = profile, gamma
        self._prospects: list[tuple[float, State]] = [
            (discounted(win.net[steps:], gamma), state) for win in wins for steps, state in win.states
        ]
        by_place = defaultdict(list)
        for value, state in self._prospects:
            by_place[int(state.status["place"])].append(value)
        self._usual = {place: float(np.median(values)) for place, values in by_place.items()}
        self._elsewhere = max(self._usual.values(), default=0.0)
        self.losses: dict[Ending, Surrender] = {}  # the best of each kind that has not been put to the proof

    def add(self, burst: Burst, accounts: Accounts) -> None:
        steps, endings = burst.steps, burst.shard.status["ending"]
        for env in np.flatnonzero(endings > Ending.WIN.value).tolist():
            rows, ending = burst.excursions[env].rows, Ending(endings[env])
            if len(rows) < _LEAST_WARNING or not steps.terminated[rows[-1]]:
                continue
            rewards = self._profile.of_giving_up(accounts.terms[:, rows], accounts.net[rows], ends=True)
            usual = self._usual.get(int(steps.place_before[rows[0]]), self._elsewhere)
            margin = discounted(rewards, self._gamma) - usual
            if margin > (self.losses[ending].margin if ending in self.losses else TINY):
                self.losses[ending] = Surrender(burst.shard.trail(env), int(steps.step[rows[0]]) - 1, margin)

    def idlings(self) -> Iterator[Surrender]:
        """Standing still from where trying costs most, once for each room."""
        worst: dict[int, tuple[float, State]] = {}
        for value, state in sorted(self._prospects, key=lambda each: each[0]):
            if value < -TINY and len(worst) < _MOST_IDLINGS:
                worst.setdefault(int(state.status["place"]), (value, state))
        for value, state in worst.values():
            actions = state.trail.actions
            yield Surrender(
                state.trail._replace(actions=actions + bytes([WAIT_ACTION]) * LEAST_STEPS), len(actions), -value
            )
