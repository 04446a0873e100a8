"""Policies, PPO, runs and the Gymnasium environment."""

import gymnasium

gymnasium.register(
    "Triforce-v0",
    entry_point="training.environment:TriforceEnv",
    vector_entry_point="training.environment:TriforceVectorEnv",
)
