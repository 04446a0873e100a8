"""A term is a pure function of the few facts that it reads, so a lone step can look up what it gave before."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, Final

import numpy as np

from replay.transitions import Transitions
from replay.zelda.events.facts import FACTS

_MOST_RESULTS: Final = 4096  # of each function
_FIELDS: Any = FACTS.fields
_BYTES_OF: Final = {name: slice(start, start + kind.itemsize) for name, (kind, start) in _FIELDS.items()}


def memoised[Result](function: Callable[[Transitions], Result]) -> Callable[[bytes], Result]:
    """The same function, of the bytes of one step's facts. It may read nothing else, and threads may share it."""
    memo: tuple[frozenset[str], Callable[[bytes], Any], dict[Any, Result]] = frozenset(), len, {}

    def look_up(facts: bytes) -> Result:
        nonlocal memo
        names, key_of, results = memo
        if (result := results.get(key_of(facts))) is None:
            step = Transitions(np.frombuffer(facts, FACTS))
            result = function(step)
            if not (step.facts_read <= names and len(results) < _MOST_RESULTS):
                names |= step.facts_read
                memo = _, key_of, results = names, itemgetter(*(_BYTES_OF[name] for name in names)), {}
            results[key_of(facts)] = result
        return result

    return look_up
