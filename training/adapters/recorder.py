"""Keeps what a Gymnasium environment plays, as traces."""

from collections import defaultdict
from pathlib import Path

from data.batches import concatenate_rows, ended, split_episodes
from data.rows import Rows, TraceInfo
from data.writer import TraceWriter

_STEPS_PER_SORTING = 128


class Recorder:
    """Writes each episode whole once it ends. A trace has one seed, so each seeded reset begins a new one."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "gymnasium.parquet"
        self._writer: TraceWriter | None = None
        self._unsorted: list[Rows] = []
        self._unfinished: dict[int, list[Rows]] = defaultdict(list)

    def start(self, info: TraceInfo) -> None:
        self.close()
        self._writer = TraceWriter(self._path, info, numbered=True)

    def add(self, rows: Rows, all_begin: bool) -> None:
        if all_begin or len(self._unsorted) == _STEPS_PER_SORTING:
            self._write(unfinished_too=all_begin)
        self._unsorted.append(concatenate_rows([rows]))

    def close(self) -> None:
        if self._writer:
            self._write(unfinished_too=True)
            self._writer.close()

    def _write(self, unfinished_too: bool) -> None:
        for piece in split_episodes(concatenate_rows(self._unsorted)) if self._unsorted else ():
            self._unfinished[int(piece.episode[0])].append(piece)
        self._unsorted.clear()
        for episode, pieces in list(self._unfinished.items()):
            if self._writer and (unfinished_too or pieces[-1].ending[-1]):
                rows = concatenate_rows(self._unfinished.pop(episode))
                if rows.step[-1]:
                    self._writer.write(ended(rows))
