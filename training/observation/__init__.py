"""What the agent is told: numbers in [-1, 1], as a list of named groups of features."""

from training.observation.groups import GROUPS, USUAL_GROUPS
from training.observation.observer import Features, Observer

__all__ = ["GROUPS", "USUAL_GROUPS", "Features", "Observer"]
