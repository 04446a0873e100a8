"""Terms that need no route. No built-in scheme of the studies pays them."""

from typing import Annotated

from msgspec import Meta

from replay.transitions import Transitions
from rewards.terms.term import Values, term


@term("location")
def reward_new_room(steps: Transitions) -> Values:
    """Any room or cave, for the first time in the episode."""
    return steps.seen(steps.place) == 0


@term("movement")
def reward_rare_tile(steps: Transitions, power: Annotated[float, Meta(ge=0, le=64)] = 0.5) -> Values:
    """Every step, divided by a power of how often the episode has been on that tile."""
    return (1.0 + steps.seen(steps.place, steps.x >> 3, steps.y >> 3)) ** -power


@term("movement")
def penalty_frame(steps: Transitions) -> Values:
    """Per frame that the step took."""
    return steps.frames
