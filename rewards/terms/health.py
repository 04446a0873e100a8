from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from data.rows import Ending
from replay.transitions import Transitions
from rewards.terms.term import Values, term

Urgency = Annotated[float, Meta(ge=-1e100, le=1e100)]  # past that, the squares of returns overflow


def _hurt(steps: Transitions) -> Values:
    return steps.hurt


def _healed(steps: Transitions) -> Values:
    return steps.healing > 0


def _need(steps: Transitions, urgency: float) -> Values:
    """1 at full health, rising to 1 + urgency at none. A heart container comes before both terms."""
    return (1 + urgency * (1 - steps.health_ratio_before)) * (steps.gained("heart-container") <= 0)


@term("health", when=_hurt)
def penalty_lost_health(
    steps: Transitions,
    per: Literal["step", "half-heart"] = "step",
    at_most: Annotated[float, Meta(gt=0)] = 32,
    urgency: Urgency = 0,
) -> Values:
    """Damage, unless healing or a heart container came with it."""
    size = 1 if per == "step" else np.minimum(2 * steps.damage, at_most)
    return size * _need(steps, urgency) * ~_healed(steps)


@term("health", when=_healed)
def reward_gained_health(steps: Transitions, urgency: Urgency = 0) -> Values:
    """Healing, except from a heart container or the Triforce."""
    return _need(steps, urgency)


@term("health")
def penalty_death(steps: Transitions) -> Values:
    """Link died."""
    return steps.ending == Ending.DEATH.value
