"""Builds, cuts and joins `Rows`."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data.rows import GRID_COLUMNS, GRID_ROWS, NO_ACTION, NO_DISTANCE, RAM_SIZE, Ending, Ragged, Rows


def blank_rows(count: int) -> Rows:
    """Rows with no action, route or map, to fill in or `_replace`."""
    return Rows(
        episode=np.zeros(count, np.int64),
        step=np.zeros(count, np.int32),
        action=np.full(count, NO_ACTION, np.int8),
        ram=np.zeros((count, RAM_SIZE), np.uint8),
        buttons=Ragged(np.zeros(count + 1, np.int32), np.zeros(0, np.uint8)),
        writes=Ragged(np.zeros(count + 1, np.int32), np.zeros(0, np.uint8)),
        ending=np.zeros(count, np.uint8),
        walk=np.zeros((count, GRID_ROWS * GRID_COLUMNS), np.uint8),
        doors=np.zeros((count, 4), np.uint8),
        leg=np.zeros(count, np.int16),
        objective=np.zeros(count, np.uint8),
        distance=np.full(count, NO_DISTANCE, np.int16),
        distance_on_old_map=np.full(count, NO_DISTANCE, np.int16),
        on_route=np.zeros(count, np.bool_),
        origin=np.zeros(count, np.int64),
        found=np.zeros(count, np.int16),
    )


def take_rows(rows: Rows, which: NDArray[Any]) -> Rows:
    """A copy of the rows picked by an array of indices or a mask."""
    return Rows._make(_take(column, which) if isinstance(column, Ragged) else column[which] for column in rows)


def slice_rows(rows: Rows, start: int, stop: int | None = None) -> Rows:
    """A view of consecutive rows."""
    start, stop, _ = slice(start, stop).indices(len(rows.step))
    stop = max(start, stop)
    return Rows._make(
        Ragged(column.offsets[start : stop + 1], column.values) if isinstance(column, Ragged) else column[start:stop]
        for column in rows
    )


def concatenate_rows(pieces: Sequence[Rows]) -> Rows:
    """A copy of one or more pieces, end to end."""
    return Rows._make(
        _concatenate(columns) if isinstance(columns[0], Ragged) else np.concatenate(columns)
        for columns in zip(*pieces, strict=True)
    )


def split_episodes(rows: Rows) -> Iterator[Rows]:
    """Each episode's share of rows that several consoles made in turns."""
    rows = take_rows(rows, np.argsort(rows.episode, kind="stable"))
    starts = np.unique(rows.episode, return_index=True)[1].tolist()
    for start, stop in pairwise([*starts, len(rows.step)]):
        yield slice_rows(rows, start, stop)


def ended(rows: Rows) -> Rows:
    """The same rows as an episode's last: it is STOPPED, unless something else ended it."""
    ending = rows.ending.copy()
    ending[-1] = ending[-1] or Ending.STOPPED.value
    return rows._replace(ending=ending)


def _offsets(lengths: Any) -> NDArray[np.int32]:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    offsets[1:] = np.cumsum(lengths)
    return offsets


def _take(column: Ragged, which: NDArray[Any]) -> Ragged:
    starts = column.offsets[:-1][which]
    lengths = column.offsets[1:][which] - starts
    offsets = _offsets(lengths)
    return Ragged(offsets, column.values[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])])


def _concatenate(columns: Sequence[Ragged]) -> Ragged:
    return Ragged(
        _offsets(np.concatenate([offsets[1:] - offsets[:-1] for offsets, _ in columns])),
        np.concatenate([values[offsets[0] : offsets[-1]] for offsets, values in columns]),
    )
