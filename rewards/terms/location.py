from data.rows import Ending
from replay.transitions import Transitions
from replay.zelda.actions import Objective
from replay.zelda.ram.state import START_PLACE, SWORD_CAVE
from rewards.terms.term import Values, term


def _moved_on(steps: Transitions) -> Values:
    return ~steps.same_room  # on any action: turning to strike can carry Link through a door


def _went(steps: Transitions, origin: int, destination: int) -> Values:
    return (steps.place_before == origin) & (steps.place == destination)


def _armed(steps: Transitions) -> Values:
    return steps.held("sword") > 0


def _left_unarmed(steps: Transitions) -> Values:
    return (steps.place_before == START_PLACE) & (steps.place != SWORD_CAVE) & ~_armed(steps)


def _changed_room(steps: Transitions) -> Values:
    """On a route, and in a way that no other term covers."""
    for_the_sword = (steps.place == SWORD_CAVE) | (steps.place_before == SWORD_CAVE) | _left_unarmed(steps)
    return steps.has_route & ~(for_the_sword | steps.captured | (steps.gained("triforce") > 0))


@term("location", when=_moved_on, once=True)
def reward_new_location(steps: Transitions) -> Values:
    """The route's next room, for the first time."""
    return _changed_room(steps) & steps.on_route & ~steps.visited


@term("location", when=_moved_on)
def reward_revisit_location(steps: Transitions) -> Values:
    """The route's next room, again."""
    return _changed_room(steps) & steps.on_route & steps.visited


@term("location", when=_moved_on)
def penalty_wrong_location(steps: Transitions) -> Values:
    """Any other room."""
    return _changed_room(steps) & ~steps.on_route


@term("location", when=_moved_on)
def reward_entered_cave(steps: Transitions) -> Values:
    """Into the sword cave without the sword."""
    return _went(steps, START_PLACE, SWORD_CAVE) & ~_armed(steps)


@term("location", when=_moved_on)
def reward_left_cave(steps: Transitions) -> Values:
    """Out of the sword cave with the sword."""
    return _went(steps, SWORD_CAVE, START_PLACE) & _armed(steps)


@term("location", when=_moved_on)
def penalty_reentered_cave(steps: Transitions) -> Values:
    """Into the sword cave with the sword."""
    return _went(steps, START_PLACE, SWORD_CAVE) & _armed(steps)


@term("location", when=_moved_on)
def penalty_left_cave_early(steps: Transitions) -> Values:
    """Out of the sword cave without the sword."""
    return _went(steps, SWORD_CAVE, START_PLACE) & ~_armed(steps)


@term("location", when=_moved_on)
def penalty_left_scenario(steps: Transitions) -> Values:
    """Off the start screen without the sword."""
    return _left_unarmed(steps)


@term("location")
def reward_next_leg(steps: Transitions) -> Values:
    """A leg of the route was finished, whether or not its room was new."""
    return steps.leg > steps.leg_before


@term("location")
def reward_deed(steps: Transitions) -> Values:
    """A block, grave or statue gave way, or a tool laid bare a cave."""
    pushed = (steps.objective_before == Objective.PUSH.value) & (steps.objective != Objective.PUSH.value)
    opened = (steps.objective_before == Objective.USE.value) & (steps.objective == Objective.STAIRS.value)
    return (pushed | opened) & steps.same_room


@term("location")
def reward_win(steps: Transitions) -> Values:
    """The scenario's goal was reached."""
    return steps.ending == Ending.WIN.value
