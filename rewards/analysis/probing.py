"""Finds out which facts a term reads."""

from contextlib import suppress

import numpy as np

from replay.transitions import Transitions
from rewards.scoring.scheme import Paid


def facts_read(paid: Paid) -> frozenset[str]:
    """Transitions keep each fact that was asked of them, so blank ones show it, unless it is read under an `if`."""
    blank = Transitions.blank()
    with suppress(Exception), np.errstate(all="ignore"):  # a mistake will show on real steps
        if paid.term.when:
            paid.term.when(blank)
        paid.term.function(blank, **paid.parameters)
    return blank.facts_read
