"""Policies, PPO, runs and the Gymnasium environment."""

import gymnasium

gymnasium.register(
    "Triforce-v0",
    entry_point="training.adapters.environments:TriforceEnv",
    vector_entry_point="training.adapters.environments:TriforceVectorEnv",
)
