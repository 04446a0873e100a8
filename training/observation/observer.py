"""Lays out a list of groups as one row of numbers for each environment."""

import threading
from collections.abc import Iterable
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from data.compiled import compiled
from data.errors import InputError
from data.rows import RAM_SIZE, Guidance
from replay.env.shard import Shard
from replay.zelda.ram.state import Ram
from replay.zelda.tasks.referee import Views
from training.observation.bearings import observe_bearings
from training.observation.groups import BEARINGS, FOES, GROUPS, LINK, NEARBY, OUTLOOK, QUEST, feature_names, record_of
from training.observation.nearby import Record, observe_link, observe_nearby
from training.observation.outlook import observe_outlook
from training.observation.quest import observe_foes, observe_quest

Features = NDArray[np.float32]

_RECORD: Final = record_of(GROUPS)


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.record, self.ram = np.zeros(1, _RECORD), np.zeros(RAM_SIZE, np.uint8)
        self.values = self.record.view(np.float32)


_scratch = _Scratch()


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
        fields: Any = _RECORD.fields
        self._places = np.array([fields[name][1] // 4 + index for name, index in self.features], np.uint32)
        self._parts = tuple(
            any(name in part for name in self.groups) or None for part in (LINK, NEARBY, BEARINGS, QUEST, FOES, OUTLOOK)
        )

    def __call__(self, shard: Shard, out: Features | None = None) -> Features:
        return self._observe(shard.engine.memory, shard.views, out)

    def of_one(self, shard: Shard, env: int) -> Features:
        return self._observe(
            shard.engine.memory[env : env + 1], Views._make(each[env : env + 1] for each in shard.views)
        )

    def _observe(self, memory: NDArray[np.uint8], views: Views, out: Features | None = None) -> Features:
        out = np.empty((len(memory), self.size), np.float32) if out is None else out
        _observe(memory, views, _scratch.record, _scratch.values, _scratch.ram, self._places, out, *self._parts)
        return out


@compiled
def _observe(
    memory: NDArray[np.uint8],
    views: Views,
    record: Record,
    values: Features,
    spare: Ram,
    places: NDArray[np.uint32],
    observations: Features,
    link: bool | None,
    nearby: bool | None,
    bearings: bool | None,
    quest: bool | None,
    foes: bool | None,
    outlook: bool | None,
) -> None:
    """`values` is a view of `record`. numba drops a part that is None, so only an agent's own compile."""
    for env in range(len(memory)):
        ram, out = memory[env], record[0]
        values[:] = 0
        if link is not None:
            observe_link(ram, views, env, out)
        if nearby is not None:
            observe_nearby(ram, views, env, out)
        if bearings is not None:
            observe_bearings(ram, views, env, out)
        if quest is not None:
            observe_quest(ram, views, env, out)
        if foes is not None:
            observe_foes(ram, out)
        if outlook is not None:
            observe_outlook(ram, views, env, spare, out)
        for feature in range(len(places)):
            observations[env, feature] = values[places[feature]]
