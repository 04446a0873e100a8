"""Keeps what a Gymnasium environment plays, as traces."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data.batches import concatenate_rows, ended, slice_rows, take_rows
from data.rows import Rows
from data.writer import TraceWriter
from replay.env.environment import Environment, trace_info
from replay.env.states import Trail

FIRST_FORK = 1_000_000_000  # forks are numbered from here, clear of the episodes that reset begins
_STEPS_PER_SORTING = 64


class Recorder:
    """Each episode is on disk as soon as it ends, since many programs never close their environments."""

    def __init__(self, folder: Path, environment: Environment) -> None:
        folder.mkdir(parents=True, exist_ok=True)  # now, so that a bad name shows at once
        self._path, self._environment = folder / "gymnasium.parquet", environment
        self._writers: dict[int, TraceWriter] = {}  # a trace has one seed
        self._unsorted: list[tuple[Rows, NDArray[np.int32]]] = []
        self._unfinished: dict[int, list[Rows]] = defaultdict(list)  # by environment
        self._forked_from: dict[int, Trail] = {}
        self._forks = 0

    def add(self, rows: Rows, env_indices: NDArray[np.int32]) -> None:
        if len(self._unsorted) >= _STEPS_PER_SORTING:
            self._sort()
        self._unsorted.append((concatenate_rows([rows]), env_indices))
        self.finish(env_indices[rows.ending != 0].tolist())

    def fork(self, env: int, trail: Trail) -> None:
        """The environment goes on from the end of this trail. Its episode is kept whole, from the trail's start."""
        self.finish([env])
        self._forked_from[env] = trail

    def finish(self, envs: list[int]) -> None:
        """Write these environments' episodes: as cut off, where they have not ended."""
        by_seed: dict[int, list[Rows]] = defaultdict(list)
        for env in envs:
            pieces, trail = self._take(env), self._forked_from.pop(env, None)
            if not pieces or not pieces[-1].step[-1]:
                continue
            if trail:
                number, self._forks = FIRST_FORK + self._forks, self._forks + 1
                pieces = [rows._replace(episode=np.full_like(rows.episode, number)) for rows in pieces]
                pieces.insert(0, self._environment.rows_along(trail, number))
            by_seed[trail.seed if trail else self._environment.seed].append(ended(concatenate_rows(pieces)))
        for seed, episodes in by_seed.items():
            if seed not in self._writers:
                game, scenario, guidance = (
                    self._environment.game,
                    self._environment.scenario,
                    self._environment.guidance,
                )
                info = trace_info(game, scenario, "gymnasium", seed, guidance)
                self._writers[seed] = TraceWriter(self._path, info, numbered=True)
            self._writers[seed].write_now(concatenate_rows(episodes))

    def close(self) -> None:
        """Later episodes go into new files."""
        self._sort()
        self.finish([*self._unfinished, *self._forked_from])
        while self._writers:
            self._writers.popitem()[1].close()

    def _take(self, env: int) -> list[Rows]:
        pieces = self._unfinished.pop(env, [])
        for rows, env_indices in self._unsorted:
            for row in (env_indices == env).nonzero()[0].tolist():
                pieces.append(slice_rows(rows, row, row + 1))
                env_indices[row] = -1
        return pieces

    def _sort(self) -> None:
        if not self._unsorted:
            return
        pieces, indices = zip(*self._unsorted, strict=True)
        rows, env_indices = concatenate_rows(pieces), np.concatenate(indices)
        for env in np.unique(env_indices[env_indices >= 0]).tolist():
            self._unfinished[env].append(take_rows(rows, (env_indices == env).nonzero()[0]))
        self._unsorted.clear()
