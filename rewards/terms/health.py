from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from replay.transitions import Transitions
from rewards.terms.term import Values, term


def _need(steps: Transitions, urgency: float) -> Values | float:
    """1 at full health, rising to 1 + urgency at none."""
    return 1 + urgency * (1 - steps.health_ratio_before) if urgency else 1


@term("health")
def penalty_lost_health(
    steps: Transitions,
    per: Literal["step", "half-heart"] = "step",
    at_most: Annotated[float, Meta(gt=0)] = 32,
    urgency: float = 0,
) -> Values:
    """Damage, unless healing or a heart container came with it."""
    size = steps.hurt if per == "step" else np.minimum(2 * steps.damage, at_most)
    return size * ((steps.healing == 0) & (steps.gained("heart-container") <= 0)) * _need(steps, urgency)


@term("health")
def reward_gained_health(steps: Transitions, urgency: float = 0) -> Values:
    """Healing, except from a heart container or the Triforce."""
    return ((steps.healing > 0) & (steps.gained("heart-container") <= 0)) * _need(steps, urgency)
