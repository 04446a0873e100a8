"""The trace format: its columns, its metadata, and the way between `Rows` and Arrow."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from data.rows import GRID_COLUMNS, GRID_ROWS, NO_ACTION, RAM_SIZE, Ending, Ragged, Rows, TraceInfo

# A column never changes its meaning, so that a trace which lost its metadata can still be read.
VERSION = 3
VERSION_KEY = b"triforce.version"
INFO_KEY = b"triforce.info"
PARTS_SUFFIX = ".parts"

SCHEMA = pa.schema(
    [
        pa.field("episode", pa.int64(), nullable=False),
        pa.field("step", pa.int32(), nullable=False),
        pa.field("action", pa.int8(), nullable=False),
        pa.field("ram", pa.binary(RAM_SIZE), nullable=False),
        pa.field("buttons", pa.binary(), nullable=False),
        pa.field("writes", pa.binary(), nullable=False),
        pa.field("terminated", pa.bool_(), nullable=False),
        pa.field("truncated", pa.bool_(), nullable=False),
        pa.field("ending", pa.string()),
        pa.field("walk", pa.binary(GRID_ROWS * GRID_COLUMNS), nullable=False),
        pa.field("doors", pa.binary(4), nullable=False),
        pa.field("leg", pa.int16(), nullable=False),
        pa.field("objective", pa.uint8(), nullable=False),
        pa.field("distance", pa.int16(), nullable=False),
        pa.field("distance_on_old_map", pa.int16(), nullable=False),
        pa.field("on_route", pa.bool_(), nullable=False),
        pa.field("origin", pa.int64(), nullable=False),
        pa.field("found", pa.int16(), nullable=False),
    ]
)

# The migrations: each column that a later version added, with that version, and its value in older rows.
ADDED_COLUMNS: dict[str, tuple[int, Callable[[Rows], Any]]] = {
    "origin": (2, lambda rows: rows.episode),
    "found": (2, lambda rows: np.zeros(len(rows.step), np.int16)),
}

# The least and greatest of the columns that hold codes. A new code comes after the last, with a new version.
CODE_RANGES = {"action": (NO_ACTION, 52), "objective": (0, 11)}

# Indexed by Ending.
ENDING_NAMES = (None, *(ending.name.lower().replace("_", "-") for ending in Ending if ending))


def parts_folder(trace: Path) -> Path:
    """Where a trace's parts lie while it is recorded."""
    return trace.with_name(trace.name + PARTS_SUFFIX)


def schema_with(info: TraceInfo) -> pa.Schema:
    return SCHEMA.with_metadata({VERSION_KEY: str(VERSION), INFO_KEY: msgspec.json.encode(info)})


def to_arrow(rows: Rows, schema: pa.Schema = SCHEMA) -> pa.RecordBatch:
    """A batch that shares the rows' memory."""
    return pa.record_batch([_to_array(getattr(rows, field.name), field.type) for field in schema], schema=schema)


def _to_array(column: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(column, Ragged):
        offsets = pa.py_buffer(np.ascontiguousarray(column.offsets, np.int32))
        return pa.Array.from_buffers(kind, len(column.offsets) - 1, [None, offsets, pa.py_buffer(column.values)])
    if pa.types.is_fixed_size_binary(kind):
        return pa.Array.from_buffers(kind, len(column), [None, pa.py_buffer(np.ascontiguousarray(column))])
    if pa.types.is_string(kind):
        return pa.array(ENDING_NAMES, kind).take(column)
    return pa.array(column, kind)


def from_array(array: pa.Array) -> Any:
    """A column of `SCHEMA`, as `Rows` holds it."""
    if isinstance(array, pa.NumericArray | pa.BooleanArray):
        return array.to_numpy(zero_copy_only=False)
    start, stop = array.offset, array.offset + len(array)
    if isinstance(array, pa.BinaryArray):
        _, offsets, values = array.buffers()
        return Ragged(np.frombuffer(offsets, np.int32)[start : stop + 1], np.frombuffer(values or b"", np.uint8))
    if isinstance(array, pa.FixedSizeBinaryArray):
        width = array.type.byte_width
        return np.frombuffer(array.buffers()[1], np.uint8, stop * width).reshape(stop, width)[start:]
    endings = np.zeros(len(array), np.uint8)
    if array.null_count < len(array):
        valid = np.unpackbits(np.frombuffer(array.buffers()[0] or b"\xff" * stop, np.uint8), bitorder="little")
        for row in valid[start:stop].nonzero()[0].tolist():
            endings[row] = ENDING_NAMES.index(array[row].as_py())
    return endings
