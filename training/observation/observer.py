"""Lays out a list of groups as one row of numbers for each environment."""

from collections.abc import Iterable
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.errors import InputError
from data.rows import Guidance
from replay.env.shard import Shard
from replay.zelda.tasks.referee import Views
from training.observation.bearings import observe_bearings
from training.observation.groups import BEARINGS, FOES, GROUPS, LINK, NEARBY, OUTLOOK, QUEST, feature_names, record_of
from training.observation.nearby import observe_link, observe_nearby
from training.observation.outlook import observe_outlook
from training.observation.quest import observe_foes, observe_quest

Features = NDArray[np.float32]

# Apart, so that an agent waits only for its own to compile.
_PARTS: Final = (
    (observe_link, record_of(LINK)),
    (observe_nearby, record_of(NEARBY)),
    (observe_bearings, record_of(BEARINGS)),
    (observe_quest, record_of(QUEST)),
    (observe_foes, record_of(FOES)),
    (observe_outlook, record_of(OUTLOOK)),
)


class Observer:
    """Threads may share one."""

    def __init__(self, groups: Iterable[str], guidance: Guidance) -> None:
        self.groups = tuple(groups)
        for name in self.groups:
            if name not in GROUPS:
                raise InputError(
                    f"This release has no group of features called {name[:100]!r}. Upgrade, or train anew."
                )
            if GROUPS[name].uses_route and guidance != "hints":
                raise InputError(
                    f"This agent is shown the way ({name}), so it cannot play under guidance '{guidance}'. "
                    "Use guidance 'hints' and a route, or train one under that guidance."
                )
        self.features = feature_names(self.groups)
        self.size = len(self.features)
        self._parts = []
        for fill, record in _PARTS:
            fields: Any = record.fields or {}
            # Each pair is a place in the observation, and the place in the record that it is copied from.
            pairs = [
                (at, fields[name][1] // 4 + index) for at, (name, index) in enumerate(self.features) if name in fields
            ]
            if pairs:
                self._parts.append((fill, record, np.array(pairs, np.uint32)))

    def __call__(self, shard: Shard, out: Features | None = None) -> Features:
        return self._observe(shard.engine.memory, shard.views, out)

    def of_one(self, shard: Shard, env: int) -> Features:
        return self._observe(
            shard.engine.memory[env : env + 1], Views._make(each[env : env + 1] for each in shard.views)
        )

    def _observe(self, memory: NDArray[np.uint8], views: Views, out: Features | None = None) -> Features:
        out = np.empty((len(memory), self.size), np.float32) if out is None else out
        for fill, record, pairs in self._parts:
            values = np.empty(record.itemsize // 4, np.float32)
            fill(memory, views, np.ndarray(1, record, values), values, pairs, out)
        return out
