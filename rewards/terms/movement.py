from typing import Literal

from data.rows import NO_DISTANCE
from replay.transitions import Transitions
from rewards.terms.term import Values, term


def _walking(steps: Transitions) -> Values:
    """A move with no damage and no room change."""
    return steps.is_move & steps.same_room & ~steps.hurt


def _measured(steps: Transitions) -> Values:
    return steps.moved & steps.has_distances & (steps.distance_before != NO_DISTANCE) & (steps.distance != NO_DISTANCE)


@term("movement", when=_walking)
def reward_move_closer(steps: Transitions) -> Values:
    """The distance to the objective fell."""
    return _measured(steps) & (steps.distance < steps.distance_before)


@term("movement", when=_walking)
def penalty_move_away(steps: Transitions) -> Values:
    """The distance to the objective rose."""
    return _measured(steps) & (steps.distance > steps.distance_before)


@term("movement", when=_walking)
def penalty_move_lateral(steps: Transitions) -> Values:
    """The distance to the objective stayed."""
    return _measured(steps) & (steps.distance == steps.distance_before)


@term("movement", when=_walking)
def penalty_off_wavefront(steps: Transitions) -> Values:
    """Link walked to a tile with no distance."""
    return steps.moved & steps.has_distances & (steps.distance == NO_DISTANCE)


@term("movement", when=_walking)
def penalty_wall_collision(steps: Transitions) -> Values:
    """A move left Link in place, and not at a locked door."""
    return ~(steps.moved | steps.at_locked_door)


@term("movement", when=_walking)
def penalty_move_danger(steps: Transitions) -> Values:
    """More of Link's tiles are beside an enemy."""
    return steps.moved & ~steps.blocking & (steps.exposure_change > 0)


@term("movement", when=_walking)
def reward_move_safety(steps: Transitions) -> Values:
    """Fewer of Link's tiles are beside an enemy."""
    return steps.moved & ~steps.blocking & (steps.exposure_change < 0) & steps.same_enemies


@term("movement")
def penalty_stuck_tile(steps: Transitions, from_visit: int = 8) -> Values:
    """Per visit, once moves keep ending on one tile."""
    return steps.tile_visits * (steps.tile_visits >= from_visit)


@term("movement", potential=True)
def shaping_potential(steps: Transitions, over: Literal["objective", "route"] = "objective") -> tuple[Values, Values]:
    """γΦ(s′) - Φ(s), where Φ = -amount × distance, or over the route, amount × tiles covered."""
    if over == "route":
        return steps.covered_before, steps.covered
    return -steps.held_distance_before, -steps.held_distance
