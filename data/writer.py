"""Writes a trace so that an interruption loses only the last few seconds."""

import os
import shutil
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from data.batches import concatenate_rows
from data.errors import InputError
from data.files import numbered_names
from data.format import parts_folder, schema_with, to_arrow
from data.rows import Rows, TraceInfo

PART_SECONDS = 2.0
GROUP_ROWS = 8192

_OPTIONS: dict[str, Any] = {
    "compression": "zstd",
    "use_dictionary": ["action", "ending", "walk", "doors", "leg", "objective", "origin", "found"],
    "write_statistics": ["episode", "step"],
    "write_page_checksum": True,
}


class TraceWriter:
    """Takes rows in file order, in pieces of any size. Use it in a `with` block, or call `close`.

    Every few seconds it closes a part in `PATH.parts/`. The joined file grows beside the parts, so that closing is
    instant, and takes their place at the end. If `path` is taken, that is an error, or with `numbered` the trace
    gets the first free name of `NAME-2.parquet`, `NAME-3.parquet`...
    """

    def __init__(self, path: Path, info: TraceInfo, *, numbered: bool = False) -> None:
        self._schema = schema_with(info)
        self.path = _claim(Path(path), numbered)
        self._parts = parts_folder(self.path)
        self._part_count = 0
        self._joined_path = self._parts / "joined.tmp"
        self._joined = pq.ParquetWriter(self._joined_path, self._schema, **_OPTIONS)
        self._unsaved: deque[Rows] = deque()
        self._unsaved_rows = 0
        self._unjoined: list[pa.RecordBatch] = []
        self._saved_at = time.monotonic()
        # Ctrl-C interrupts only the main thread, so it cannot catch a save half done.
        self._saver = ThreadPoolExecutor(1, "trace-writer")
        self._saving: Future[None] | None = None
        self._failure: OSError | None = None
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, rows: Rows) -> None:
        """The rows are saved later, so their arrays must not be changed."""
        if self._closed:
            raise ValueError(f"{self.path} is closed")
        if len(rows.step):
            self._unsaved.append(rows)
            self._unsaved_rows += len(rows.step)
        if self._unsaved_rows >= GROUP_ROWS or time.monotonic() - self._saved_at >= PART_SECONDS:
            if self._saving:
                self._saving.result()
            self._unsaved_rows, self._saved_at = 0, time.monotonic()
            self._saving = self._saver.submit(self._save, GROUP_ROWS)
        if self._failure:
            self.close()

    def write_now(self, rows: Rows) -> None:
        """Save the rows before returning, on this thread, for a program that may end at any moment."""
        if self._saving:
            self._saving.result()
        self._unsaved.append(rows)
        self._save(GROUP_ROWS)
        if self._failure:
            self.close()

    def close(self) -> None:
        """Finish the file. With no rows written, there is none."""
        if self._closed:
            return
        self._closed = True
        self._saver.shutdown()
        if self._saving:
            self._saving.result()
        self._save(1)
        try:
            self._joined.close()
            if self._failure:
                raise self._failure
            if self._part_count:
                self._publish()
        except OSError as error:
            self._joined.is_open = False  # or it would try again when collected
            for unfinished in self._parts.glob("*.tmp"):
                unfinished.unlink()
            with suppress(OSError):
                self._parts.rmdir()
            cause = os.strerror(error.errno) if error.errno else error
            kept = f" What was recorded until then is in {self._parts}, which reads as a trace."
            raise OSError(f"Cannot write {self.path}: {cause}.{kept * self._parts.exists()}") from error
        shutil.rmtree(self._parts)

    def _save(self, group_rows: int) -> None:
        if self._failure:
            return  # a later part would leave a gap
        try:
            if pieces := [self._unsaved.popleft() for _ in range(len(self._unsaved))]:
                batch = to_arrow(concatenate_rows(pieces) if len(pieces) > 1 else pieces[0], self._schema)
                self._write_part(batch)
                self._unjoined.append(batch)
            if sum(map(len, self._unjoined)) >= group_rows:
                self._joined.write_table(pa.Table.from_batches(self._unjoined), row_group_size=4 * GROUP_ROWS)
                self._unjoined.clear()
        except OSError as error:
            self._failure = error

    def _write_part(self, batch: pa.RecordBatch) -> None:
        unfinished = self._parts / "part.tmp"
        pq.write_table(pa.Table.from_batches([batch]), unfinished, compression_level=-1, **_OPTIONS)
        unfinished.rename(self._parts / f"{self._part_count:08}.parquet")
        self._part_count += 1

    def _publish(self) -> None:
        with self._joined_path.open("r+b") as file:
            os.fsync(file.fileno())
        if self.path.exists():
            raise OSError("another program has made a file of that name")
        self._joined_path.rename(self.path)


def _claim(path: Path, numbered: bool) -> Path:
    """Making the parts folder is atomic, so of two commands that want one name, only one gets it."""
    if path.is_dir() and not numbered:
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'play.parquet'}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    for candidate in map(path.with_stem, numbered_names(path.stem)) if numbered else [path]:
        with suppress(FileExistsError):
            parts_folder(candidate).mkdir()
            if not candidate.exists():
                return candidate
            parts_folder(candidate).rmdir()
    taken = path if path.exists() else parts_folder(path)
    raise InputError(f"{taken} already exists, and a trace is never overwritten. Choose another name, or delete it.")
