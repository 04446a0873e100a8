"""Keeps a few episodes from each tenth of a run, as ordinary traces."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from data.batches import concatenate_rows, ended, split_episodes, take_rows
from data.rows import Rows, TraceInfo
from data.writer import TraceWriter

STAGES = 10
EPISODES_PER_STAGE = 4


class Sampler:
    def __init__(self, folder: Path, info: TraceInfo, done: float) -> None:
        self._folder, self._info = folder, info
        self._next_stage = np.ceil(done * STAGES)
        self._steps = self._ended = 0
        self._episodes: list[int] = []
        self._pieces: list[Rows] = []

    def watch(self, shards: Iterable[Rows], begun: list[int], steps: int, done: float) -> None:
        """Take a rollout's rows. `begun` are the episodes in them that left from the scenario's own start."""
        if not self._episodes:
            if done * STAGES < self._next_stage:
                return
            self._steps = steps
        self._episodes += begun[: EPISODES_PER_STAGE - len(self._episodes)]
        for rows in shards:
            if (kept := np.isin(rows.episode, self._episodes)).any():
                self._pieces.append(take_rows(rows, kept))
                self._ended += int(np.count_nonzero(rows.ending[kept]))
        if self._ended == EPISODES_PER_STAGE:
            self.save()
            self._next_stage += 1

    def save(self) -> None:
        """Write the episodes in hand, finished or not."""
        if self._pieces:
            info = msgspec.structs.replace(self._info, policy=f"{self._info.policy} after {self._steps:,} steps")
            with TraceWriter(self._folder / f"step-{self._steps:09}.parquet", info, numbered=True) as writer:
                for rows in split_episodes(concatenate_rows(self._pieces)):
                    writer.write(ended(rows))
        self._episodes, self._pieces, self._ended = [], [], 0
