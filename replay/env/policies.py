"""The players that need no training."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from replay.env.shard import Players
from replay.zelda.tasks.guide import guide_actions

# Gives an action for each console. Its only randomness is `players.luck()`, and threads share it.
Policy = Callable[[Players], NDArray[np.int8]]


def guide(mistakes: float = 0.0) -> Policy:
    return lambda players: guide_actions(players.engine.memory, players.views, players.luck(), float(mistakes))


random_policy = guide(mistakes=1.0)
