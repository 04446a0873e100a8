"""From rewards to what the network learns from. Arrays are (time, environment) or (time, environment, head)."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_ALL = slice(None)
_BLAME = 0.7  # how much of a blow is laid on the action before


def estimate_advantages(
    rewards: Floats, values: Floats, next_values: Floats, ended: NDArray[np.bool_], gamma: float, gae_lambda: float
) -> Floats:
    """Generalised advantage estimates for each head.

    `next_values` is the value of the state that each step reached: zero where the episode terminated, and that of
    its last state where it was truncated.
    """
    advantages = rewards + gamma * next_values - values
    carried = np.float32(gamma * gae_lambda) * ~ended[..., None]
    for time in reversed(range(len(rewards) - 1)):
        advantages[time] += carried[time] * advantages[time + 1]
    return advantages


def coming_blows(hurt: NDArray[np.bool_], ended: NDArray[np.bool_]) -> Floats:
    """1 for a step on which Link was hit, and less for each step before it, since by then it is often too late."""
    blows = hurt.astype(np.float32)
    for time in reversed(range(len(blows) - 1)):
        blows[time] = np.maximum(blows[time], _BLAME * blows[time + 1] * ~ended[time])
    return blows


class ReturnNormaliser:
    """Divides rewards by the running deviation of the discounted return.

    All heads share the divisor, or the scheme would be reweighted. No mean is subtracted: a shift would pay for
    living or for dying.
    """

    def __init__(self, num_envs: int, gamma: float) -> None:
        self.moments = np.zeros(3)  # the count, sum and sum of squares of the returns so far
        self._returns = np.zeros(num_envs)
        self._gamma = gamma

    @property
    def deviation(self) -> float:
        count, total, squares = self.moments
        variance = squares / count - (total / count) ** 2 if count else 0
        return float(variance**0.5) if variance > 1e-12 else 1.0

    def __call__(self, rewards: Floats, ended: NDArray[np.bool_], envs: NDArray[np.intp] | slice = _ALL) -> Floats:
        """`envs` are those that played."""
        returns = self._returns[envs]
        for reward, over in zip(rewards.sum(axis=2), ended, strict=True):
            returns = self._gamma * returns + reward
            self.moments += len(reward), returns.sum(), np.square(returns).sum()
            returns[over] = 0
        self._returns[envs] = returns
        return rewards / self.deviation
