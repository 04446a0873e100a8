from data.rows import Ending
from replay.transitions import Transitions
from replay.zelda.state import START_PLACE, SWORD_CAVE
from rewards.terms.term import Values, term


def _went(steps: Transitions, origin: int, destination: int) -> Values:
    return steps.is_move & (steps.place_before == origin) & (steps.place == destination)


def _armed(steps: Transitions) -> Values:
    return steps.held("sword") > 0


def _changed_room(steps: Transitions) -> Values:
    """On a route, by a move that no other term of this category covers."""
    changed = steps.is_move & ~steps.same_room
    if not changed.any():
        return changed
    by_sword_cave = (steps.place == SWORD_CAVE) | (steps.place_before == SWORD_CAVE) | penalty_left_scenario(steps)
    return changed & steps.has_route & ~(by_sword_cave | steps.captured | (steps.gained("triforce") > 0))


@term("location")
def reward_new_location(steps: Transitions) -> Values:
    """The route's next room, for the first time."""
    return _changed_room(steps) & steps.on_route & ~steps.visited


@term("location")
def reward_revisit_location(steps: Transitions) -> Values:
    """The route's next room, again."""
    return _changed_room(steps) & steps.on_route & steps.visited


@term("location")
def penalty_wrong_location(steps: Transitions) -> Values:
    """Any other room."""
    return _changed_room(steps) & ~steps.on_route


@term("location")
def reward_entered_cave(steps: Transitions) -> Values:
    """Into the sword cave without the sword."""
    return _went(steps, START_PLACE, SWORD_CAVE) & ~_armed(steps)


@term("location")
def reward_left_cave(steps: Transitions) -> Values:
    """Out of the sword cave with the sword."""
    return _went(steps, SWORD_CAVE, START_PLACE) & _armed(steps)


@term("location")
def penalty_reentered_cave(steps: Transitions) -> Values:
    """Into the sword cave with the sword."""
    return _went(steps, START_PLACE, SWORD_CAVE) & _armed(steps)


@term("location")
def penalty_left_cave_early(steps: Transitions) -> Values:
    """Out of the sword cave without the sword."""
    return _went(steps, SWORD_CAVE, START_PLACE) & ~_armed(steps)


@term("location")
def penalty_left_scenario(steps: Transitions) -> Values:
    """Off the start screen without the sword."""
    left = (steps.place_before == START_PLACE) & ~steps.same_room & (steps.place != SWORD_CAVE)
    return steps.is_move & left & ~_armed(steps)


@term("location")
def reward_win(steps: Transitions) -> Values:
    """The scenario's goal was reached."""
    return steps.ending == Ending.WIN.value
