"""Policies, PPO, runs and the Gymnasium environment."""

from typing import Any

import gymnasium

gymnasium.register(
    "Triforce-v0",
    entry_point="training.adapters.environments:TriforceEnv",
    vector_entry_point="training.adapters.vector:TriforceVectorEnv",
)


def sb3_vec_env(num_envs: int = 64, **arguments: Any) -> Any:
    """Stable-Baselines3's VecEnv on the batched environment. It takes Triforce-v0's arguments."""
    from data.extras import import_extra

    vec_env = import_extra("stable_baselines3.common.vec_env", extra="sb3", purpose="sb3_vec_env")
    from training.adapters.sb3 import TriforceVecEnv

    return vec_env.VecMonitor(TriforceVecEnv(num_envs, **arguments))
