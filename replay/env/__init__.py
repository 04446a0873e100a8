"""The one batched environment, and recording from it."""
