from collections.abc import Mapping
from typing import Annotated

import numpy as np
from msgspec import Meta

from replay.transitions import Transitions
from replay.zelda.ram.state import ITEMS
from rewards.terms.term import Term, Values, term

INVENTORY_POTENTIAL = "shaping-inventory"
_PER_PICKUP = {"rupees": 5, "bombs": 4}


def inventory_changed(steps: Transitions) -> Values:
    return steps.inventory_changed


def _gained(item: str) -> Term:
    def gained(steps: Transitions, full_at: Annotated[int, Meta(ge=1)] = 1) -> Values:
        return steps.gained(item) > 0 if full_at == 1 else np.clip(steps.gained(item) / full_at, 0, 1)

    gained.__doc__ = "Link got one, more, or a better one."
    return Term(f"reward-gained-{item}", "equipment", gained, when=inventory_changed)


GAINED = [_gained(item) for item in ITEMS]


@term("equipment", when=inventory_changed)
def reward_used_key(steps: Transitions) -> Values:
    """A key was spent."""
    return steps.gained("keys") < 0


def inventory_potential(amounts: Mapping[str, float]) -> Term:
    """The term that stands in for `GAINED` when items are paid as a potential, given those terms' amounts."""
    worth = np.array([amounts.get(f"reward-gained-{item}", 0) / _PER_PICKUP.get(item, 1) for item in ITEMS])

    def potential(steps: Transitions) -> tuple[Values, Values]:
        """γΦ(s′) - Φ(s), where Φ is the worth of the episode's items."""
        return ((steps.collected - steps.change) * worth).sum(axis=1), (steps.collected * worth).sum(axis=1)

    return Term(INVENTORY_POTENTIAL, "equipment", potential, is_potential=True)
