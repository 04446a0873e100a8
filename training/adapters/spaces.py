"""Action spaces whose `sample` takes the masks in `info`, where Gymnasium's want int8."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete


class MaskedDiscrete(Discrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else np.asarray(mask, np.int8), probability)


class MaskedMultiDiscrete(MultiDiscrete):
    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else tuple(np.asarray(mask, np.int8)), probability)
