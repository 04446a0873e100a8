"""Whether potential shaping is sound (Ng et al., 1999)."""

import numpy as np

from rewards.analysis.survey import Batch
from rewards.scoring.scores import Reals


def telescoping_errors(batch: Batch) -> Reals:
    """For each step, γ times how far its Φ(s) is from the Φ(s′) of the step before.

    The discounted sum of an episode's shaping is γᵀΦ(s_T) - Φ(s₀) if these are all zero.
    """
    scores, rows = batch.scores, np.arange(len(batch.steps))
    arrival = batch.previous("discounted potential", scores.shaping + scores.potential, rows)
    errors = (scores.scheme.gamma * scores.potential - arrival) * (batch.steps.step > 1)
    return errors * (np.abs(errors) > 1e-9 * (1 + np.abs(arrival)))
