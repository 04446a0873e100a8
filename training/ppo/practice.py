"""A curriculum for long routes: a few stages at a time, most often where Link is hurt."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from replay.env.shard import Shard
from replay.env.states import Branch, State, Trail
from training.agent import Arrays
from training.ppo.curriculum import Curriculum, Milestone, stage_of

STAGE_STEPS, GRACE_STEPS = 600, 30  # that practice allows for a stage, and once the bombs or arrows for it have run out

StatesOn = Callable[[Trail, Callable[[Shard], bool]], list[State]]


class Practice(Curriculum):
    """A whole episode outlasts a hundred short ones, so its share is one of the consoles and not of the episodes."""

    memory, least_weight = 0.95, 0.005

    def __init__(self, share: float, seed: int, num_envs: int) -> None:
        super().__init__(share, seed)
        self._num_envs = num_envs

    def _failure(self, milestone: Milestone) -> float:
        """Link seldom dies in the room that cost him most."""
        return max(milestone.failed, milestone.harm)

    def _is_whole(self, episode: int, luck: float) -> bool:
        return episode % self._num_envs >= self.share * self._num_envs

    def _pick(self, states: Sequence[State], luck: float) -> State:
        """The healthier of two: a fight that is over at the first blow teaches little."""
        pair = (states[int(each * len(states))] for each in (luck, luck * 4096 % 1))
        return max(pair, key=lambda state: state.status["health"])

    def as_arrays(self) -> Arrays:
        """Its failure rates, and the way to its furthest stage, which passes all the others."""
        trail = self._states[max(self._stages)][-1].trail if self._stages else Trail(0, 0)
        return {
            "stages": np.array(list(self._failure_rate), np.int64),
            "failure_rates": np.array(list(self._failure_rate.values()), np.float64),
            "start": np.array([trail.seed, trail.origin], np.int64),
            "actions": np.frombuffer(trail.actions, np.int8),
            "branches": np.array(trail.branches, np.int64).reshape(-1, len(Branch._fields)),
        }

    def restore(self, arrays: Mapping[str, np.ndarray], states_on: StatesOn) -> None:
        self._failure_rate.update(zip(arrays["stages"].tolist(), arrays["failure_rates"].tolist(), strict=True))
        seed, origin = arrays["start"].tolist()
        branches = tuple(Branch(*row) for row in arrays["branches"].tolist())
        stages: list[int] = []

        def is_new(shard: Shard) -> bool:
            is_first = (stage := stage_of(shard, 0)) not in stages[-1:]
            stages.extend([stage] * is_first)
            return is_first

        states = states_on(Trail(seed, origin, arrays["actions"].tobytes(), branches), is_new)
        for stage, state in zip(stages, states, strict=True):
            self._states[stage].append(state)
        self.learn([])
