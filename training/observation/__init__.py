"""What the agent is told: numbers in [-1, 1], as a list of named groups of features."""

from training.observation.groups import GROUPS, usual_groups
from training.observation.observer import Features, Observer

__all__ = ["GROUPS", "Features", "Observer", "usual_groups"]
