"""The batched environment as Stable-Baselines3's VecEnv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from data.errors import InputError
from data.rows import is_truncated
from training.adapters.vector import Observations, TriforceVectorEnv


class TriforceVecEnv(VecEnv):
    """An episode that ends begins again in the same step. All environments share one seed: the first."""

    def __init__(self, num_envs: int, **arguments: Any) -> None:
        self.batch = TriforceVectorEnv(num_envs, **arguments)
        super().__init__(num_envs, self.batch.single_observation_space, self.batch.single_action_space)
        self.metadata = self.batch.metadata

    def reset(self) -> Observations:
        turn = self.batch.begin(self._seeds[0])
        self._reset_seeds()
        self.reset_infos = [self.batch.info_of(turn, env) for env in range(self.num_envs)]
        return turn.observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        turn = self.batch.play(self._actions)
        ended, truncated = turn.endings != 0, is_truncated(turn.endings).tolist()
        infos = [self.batch.info_of(turn, env) | {"TimeLimit.truncated": cut} for env, cut in enumerate(truncated)]
        fresh = self.batch.begin(mask=ended) if ended.any() else turn
        for env in ended.nonzero()[0].tolist():
            infos[env]["terminal_observation"] = turn.observations[env]
            self.reset_infos[env] = self.batch.info_of(fresh, env)
        return fresh.observations, turn.rewards.astype(np.float32), ended, infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.batch.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"The environments are one batch, and none has a {attr_name} of its own. Use `.batch`.")

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        """For the batch's methods that give a result for each environment, such as `action_masks`."""
        results = getattr(self.batch, method_name)(*arguments, **options)
        return [None if results is None else results[env] for env in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self.batch.close()
