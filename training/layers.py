"""The one definition of the network: ReLU layers, the last of which gives a logit per action, then a value per head.

torch trains it in `ppo/network.py`, and `agent.py` plays the same arrays without torch.
"""

from collections.abc import Sequence
from itertools import pairwise


def layer_shapes(inputs: int, hidden: Sequence[int], actions: int, heads: int) -> list[tuple[int, int]]:
    """Weights are (inputs, outputs), so that play can skip the rows of inputs that are zero."""
    return list(pairwise([inputs, *hidden, actions + heads]))


def array_names(depth: int) -> tuple[str, str]:
    return f"weights.{depth}", f"biases.{depth}"
