"""RAM never repeats, so loops are sought among situations: what is left when timers and sub-pixels are ignored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from data.compiled import allocating, compiled
from replay.transitions.batch import Transitions
from replay.zelda.world.rooms import grid_point


def situations(steps: Transitions, scenario: int) -> NDArray[np.int64]:
    """(steps, 2), before and after: a hash of the scenario, leg, room, tile, objective, health, items and enemies."""
    return _situations(steps.records, scenario)


@compiled
def _mix(digest: int, value: int) -> int:
    digest = (digest ^ value) * 0x2545F4914F6CDD1D  # it wraps, as compiled integers do
    return digest ^ digest >> 29


@compiled
def _situation(digest: int, place: int, x: int, y: int, objective: int, health: float, population: int) -> int:
    # Terms read Link's tile, and distances the nearest grid point. A step that changes either is no loop by itself.
    where = ((place << 5 | x >> 3) << 5 | y >> 3) << 10 | grid_point(x, y)
    digest = _mix(_mix(0, digest), where << 4 | objective)
    return _mix(digest, population << 16 | round(32 * health))


@allocating
def _situations(steps: NDArray[Any], scenario: int) -> NDArray[np.int64]:
    hashes = np.empty((len(steps), 2), np.int64)
    for row in range(len(steps)):
        step = steps[row]
        had, has = _mix(scenario, step.leg_before), _mix(scenario, step.leg)
        for item in range(len(step.inventory)):
            had, has = had * 257 + step.inventory[item] - step.change[item], has * 257 + step.inventory[item]
        before = step.x_before, step.y_before, step.objective_before, step.health_before, step.population_before
        hashes[row, 0] = _situation(had, step.place_before, *before)
        hashes[row, 1] = _situation(has, step.place, step.x, step.y, step.objective, step.health, step.population)
    return hashes
