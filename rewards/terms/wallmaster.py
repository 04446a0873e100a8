from replay.transitions import Transitions
from rewards.terms.term import Values, term


def _among_wallmasters(steps: Transitions) -> Values:
    return steps.wallmasters & steps.same_room


@term("wallmaster")
def penalty_wall_master(steps: Transitions) -> Values:
    """Carried back to the entrance."""
    return steps.captured


@term("wallmaster", when=_among_wallmasters)
def penalty_fighting_wallmaster(steps: Transitions) -> Values:
    """Any action but a move, beside their wall."""
    return steps.on_edge & ~steps.is_move


@term("wallmaster", when=_among_wallmasters)
def penalty_moved_onto_wallmaster(steps: Transitions) -> Values:
    """A move that ends beside their wall."""
    return steps.on_edge & steps.is_move


@term("wallmaster", when=_among_wallmasters)
def reward_moved_off_wallmaster(steps: Transitions) -> Values:
    """A move away from their wall."""
    return steps.on_edge_before & ~steps.on_edge & steps.is_move
