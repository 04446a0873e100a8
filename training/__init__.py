"""Policies, PPO, runs and the Gymnasium environment."""
