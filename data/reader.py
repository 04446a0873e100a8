"""Finds traces, checks them, and streams their rows."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from data.batches import blank_rows, concatenate_rows, slice_rows
from data.bundled import SAMPLES
from data.errors import InputError, machine_faults_explained, require_version
from data.format import (
    ADDED_COLUMNS,
    CODE_RANGES,
    INFO_KEY,
    PARTS_SUFFIX,
    SCHEMA,
    VERSION,
    VERSION_KEY,
    from_array,
    parts_folder,
)
from data.rows import WRITE, Ending, Rows, TraceInfo

DEFAULT_FOLDER = Path("traces")
UNKNOWN = "unknown"
BATCH_ROWS = 24_576
MOST_WHOLE_STEPS = 1_000_000  # of an episode that is held in memory, at about 5 KB each
# Scoring reads neither, and skipping them saves a third of the time.
REPLAY_COLUMNS = ("walk", "origin")
_MOST_WARNINGS = 3
_STEP_TABLE_COLUMNS = {"trace", "scheme", "reward"}

Columns = dict[str, Any]
Flags = NDArray[np.bool_]

log = logging.getLogger("triforce")
_TYPES = dict(zip(SCHEMA.names, SCHEMA.types, strict=True))
_blank = lru_cache(2)(blank_rows)


class _StepTableError(InputError):
    """What `rescore --per-step` writes, which users keep beside their traces."""

    def __str__(self) -> str:
        return f"{self.args[0]} is a table of scored steps, not a trace. Name the traces that it was made from."


class Episodes(NamedTuple):
    """A trace's episodes, in file order. Episode i is rows `bounds[i]` up to `bounds[i + 1]`."""

    number: NDArray[np.int64]
    bounds: NDArray[np.int64]


class RowGroup(NamedTuple):
    file: Path
    footer: pq.FileMetaData
    number: int
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Trace:
    """A trace file, or the parts that an unfinished recording left."""

    path: Path
    info: TraceInfo
    groups: tuple[RowGroup, ...]
    lacks: tuple[str, ...] = ()  # the columns that were added after it was recorded
    # The traces, of those opened with it, that have been found to stop with no ending.
    unfinished: set[Path] = field(default_factory=set, repr=False)

    @cached_property
    def name(self) -> str:
        """What to call it in results."""
        return f"samples/{self.path.name}" if self.path.parent == SAMPLES else str(self.path)

    @property
    def row_count(self) -> int:
        return self.groups[-1].stop if self.groups else 0

    @property
    def unscored_columns(self) -> tuple[str, ...]:
        """Those that scoring can leave blank. `found` is zero wherever there was a route."""
        has_route = self.info.guidance != "none" and "route" in self.info.scenario
        return (*REPLAY_COLUMNS, "found") if has_route else REPLAY_COLUMNS

    @cached_property
    def episodes(self) -> Episodes:
        """Reading this also checks that each episode's rows are whole and in order."""
        return self._find_episodes(self._batches(0, self.row_count, ["episode", "step"], 1 << 16))

    def _find_episodes(self, batches: Iterable[tuple[int, Columns]]) -> Episodes:
        numbers, starts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        last_episode, last_step = 0, -1
        for start, values in batches:
            episode, step = values["episode"], values["step"]
            due = np.empty_like(step)
            due[0] = last_step + 1 if episode[0] == last_episode else 0
            due[1:] = (step[:-1] + 1) * (episode[1:] == episode[:-1])
            if (misplaced := (step != due) & (step != 0)).any():
                row = misplaced.argmax()
                raise InputError(
                    f"{self.path}: episode {episode[row]} has step {step[row]} where step {due[row]} should be, so "
                    "rows are missing or out of order. Keep whole episodes, sorted by episode and step."
                )
            (firsts,) = (step == 0).nonzero()
            numbers.append(episode[firsts])
            starts.append(start + firsts)
            last_episode, last_step = episode[-1], step[-1]
        return Episodes(np.concatenate(numbers), np.append(np.concatenate(starts), self.row_count))

    def rows(
        self, start: int = 0, stop: int | None = None, *, skip: Iterable[str] = (), batch_rows: int = BATCH_ROWS
    ) -> Iterator[Rows]:
        """Batches of rows, with the columns in `skip` left blank. An unfinished episode ends as `STOPPED`."""
        stop = self.row_count if stop is None else stop
        columns = [name for name in _TYPES if name not in (*skip, *self.lacks)]
        batches: Iterable[tuple[int, Columns]] = self._batches(start, stop, columns, batch_rows)
        if start == 0 and stop == self.row_count <= batch_rows:  # a small file is read once, not twice
            batches = list(batches)
            episodes = self._find_episodes(batches)
        else:
            episodes = self.episodes
        last_rows = episodes.bounds[1:] - 1
        for first, values in batches:
            count = len(values["step"])
            flags = values.pop("terminated"), values.pop("truncated")
            rows = slice_rows(_blank(batch_rows), 0, count)._replace(**values)
            rows = rows._replace(**{name: ADDED_COLUMNS[name][1](rows) for name in self.lacks})
            low, high = last_rows.searchsorted([first, first + count])
            self._settle_endings(rows, *flags, last_rows[low:high] - first, episodes)
            if len(rows.writes.values) and (np.diff(rows.writes.offsets) % WRITE.itemsize).any():
                raise InputError(f"{self.path}: its `writes` column is damaged: each write must be three bytes.")
            yield rows

    def episode(self, number: int) -> Rows:
        """All the rows of the episode with this number."""
        numbers, bounds = self.episodes
        for index in np.flatnonzero(numbers == number):
            self._require_holdable(index)
            return concatenate_rows(list(self.rows(bounds[index], bounds[index + 1])))
        held = f"Its episodes run from {numbers.min()} to {numbers.max()}." if len(numbers) else "It is empty."
        raise InputError(f"{self.name} has no episode {number}. {held}")

    def whole_episodes(self, *, skip: Iterable[str] = ()) -> Iterator[Rows]:
        """The rows of each episode in turn."""
        if self.row_count:
            self._require_holdable(np.diff(self.episodes.bounds).argmax())
        pieces: list[Rows] = []
        for rows in self.rows(skip=skip):
            for start, stop in pairwise(sorted({0, *(np.flatnonzero(rows.ending) + 1).tolist(), len(rows.step)})):
                pieces.append(slice_rows(rows, start, stop))
                if rows.ending[stop - 1]:
                    yield concatenate_rows(pieces)
                    pieces.clear()

    def _require_holdable(self, index: np.intp) -> None:
        numbers, bounds = self.episodes
        if (steps := bounds[index + 1] - bounds[index] - 1) > MOST_WHOLE_STEPS:
            raise InputError(
                f"Episode {numbers[index]} of {self.name} has {steps:,} steps, over the limit of {MOST_WHOLE_STEPS:,} "
                "for opening one whole. `rescore --per-step` and CSV take any length."
            )

    def _settle_endings(
        self, rows: Rows, terminated: Flags, truncated: Flags, last_rows: NDArray[np.int64], episodes: Episodes
    ) -> None:
        """The two flags decide whether an episode ended, and `ending` says why."""

        def error(row: np.intp, problem: str) -> InputError:
            where = f"{self.path}: at step {rows.step[row]}, episode {rows.episode[row]}"
            return InputError(f"{where} {problem}. Keep whole episodes, as they were recorded.")

        ended = terminated | truncated
        rows.ending[~ended] = Ending.NONE.value
        for row in last_rows[~ended[last_rows]]:
            # A recording that is cut off leaves only its last episode unfinished.
            if rows.episode[row] != episodes.number.max():
                raise error(row, "stops with no ending, so rows are missing")
            self._warn_unfinished(int(rows.episode[row]), int(rows.step[row]))
        ended[last_rows] = False
        if ended.any():
            raise error(ended.argmax(), "goes on, though it is terminated or truncated")
        rows.ending[last_rows[rows.ending[last_rows] == Ending.NONE.value]] = Ending.STOPPED.value
        if (disagrees := rows.terminated != terminated).any():
            raise error(disagrees.argmax(), "has an `ending` that disagrees with `terminated`")

    def _warn_unfinished(self, episode: int, step: int) -> None:
        if self.path in self.unfinished:
            return
        self.unfinished.add(self.path)
        if len(self.unfinished) <= _MOST_WARNINGS:
            cause = "its recording was interrupted" + ("" if self.path.is_dir() else ", or its last rows are missing")
            log.warning(
                f"{self.name}: episode {episode} stops at step {step} with no ending: {cause}. "
                "It counts as cut off, and as neither a win nor a loss."
            )
        elif len(self.unfinished) == _MOST_WARNINGS + 1:
            log.warning("More traces stop with no ending. `triforce inspect` lists those episodes as stopped.")

    def _batches(self, start: int, stop: int, columns: list[str], size: int) -> Iterator[tuple[int, Columns]]:
        """Each batch's columns as `Rows` holds them, with the number of its first row."""
        wanted = [group for group in self.groups if group.start < stop and group.stop > start]
        # The last group is read by itself if only its head is wanted, so that little more than that is decoded.
        for (path, _), run in groupby(wanted, lambda group: (group.file, group.stop > stop)):
            groups = list(run)
            row, numbers = groups[0].start, [group.number for group in groups]
            with _explained(path), _open(path, groups[0].footer) as file:
                for batch in file.iter_batches(min(size, stop - row), numbers, columns, use_threads=False):
                    first = max(row, start)
                    if first < row + len(batch):
                        yield first, _to_numpy(batch.slice(first - row, stop - first), columns, path)
                    row += len(batch)
                    if row >= stop:
                        return


def open_trace(path: Path | str) -> Trace:
    """Open a trace file, or a folder of leftover parts."""
    path = Path(path)
    files = sorted(path.glob("*.parquet")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no finished part. The recording stopped too early, so delete it.")
    groups: list[RowGroup] = []
    row = 0
    for part in files:
        with _explained(part), _open(part) as file:
            footer = file.metadata
            metadata = footer.metadata or {}
            lacks = _check_columns(file.schema_arrow.names, metadata, part)
            info = _read_info(metadata, part)
            for number in range(footer.num_row_groups):
                if count := footer.row_group(number).num_rows:
                    groups.append(RowGroup(part, footer, number, row, row + count))
                    row += count
    return Trace(path, info, tuple(groups), lacks)


def find_traces(sources: Iterable[Path | str] = ()) -> list[Trace]:
    """The traces in these files, folders and runs. With none, those in `traces/`, or else the bundled samples."""
    if paths := [path for source in sources for path in _resolve(Path(source))]:
        if traces := _open_each(paths):
            return traces
        raise _StepTableError(paths[0])
    if traces := _open_each(_files_inside(DEFAULT_FOLDER)):
        return traces
    log.info("There are no traces here, so these are the bundled samples. `triforce record` makes your own.")
    return _open_each(_files_inside(SAMPLES))


def traces_inside(folder: Path) -> list[Path]:
    """The traces in a folder and below it."""
    return [trace.path for trace in _open_each(_files_inside(folder))]


def _open_each(paths: Iterable[Path]) -> list[Trace]:
    """Each file once, however many paths lead to it. Tables of scored steps are passed over."""
    distinct: dict[object, Path] = {}
    for path in paths:
        status = path.stat()
        distinct.setdefault((status.st_dev, status.st_ino) if status.st_ino else path.resolve(), path)
    traces = []
    unfinished: set[Path] = set()
    for path in distinct.values():
        with suppress(_StepTableError):
            traces.append(replace(open_trace(path), unfinished=unfinished))
    return traces


def _resolve(source: Path) -> list[Path]:
    if source == Path("samples") and not traces_inside(source):
        source = SAMPLES
    elif source.parent == Path("samples") and not source.exists() and (SAMPLES / source.name).exists():
        source = SAMPLES / source.name
    if not source.exists():
        if parts_folder(source).is_dir():
            return [parts_folder(source)]
        raise InputError(f"There is no {source}. Name a trace, a folder of traces, a run, or `samples`.")
    if not source.is_dir() or source.suffix == PARTS_SUFFIX:
        return [source]
    if found := _files_inside(source):
        return found
    raise InputError(f"There are no traces (*.parquet) in {source}. `triforce record` makes them.")


def _files_inside(folder: Path) -> list[Path]:
    """What is a trace by its name."""
    found = []
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix == PARTS_SUFFIX:
            # Parts beside their joined file were about to be deleted.
            found += [path] if any(path.glob("*.parquet")) and not path.with_suffix("").exists() else []
        elif path.is_dir() and not path.is_symlink():
            found += _files_inside(path)
        elif path.suffix.lower() == ".parquet" and not _is_run_metrics(path):
            found.append(path)
    return found


def _is_run_metrics(path: Path) -> bool:
    return path.name == "metrics.parquet" and path.with_name("settings.json").exists()


@contextmanager
def _open(path: Path, footer: pq.FileMetaData | None = None) -> Iterator[pq.ParquetFile]:
    # Given a path, pyarrow would first work out its file system. A buffered stream keeps memory flat, however large
    # the row groups are.
    with pa.OSFile(str(path)) as stream:
        yield pq.ParquetFile(
            stream, metadata=footer, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        with machine_faults_explained():
            yield
    except InputError, FileNotFoundError, PermissionError:
        raise
    except (pa.ArrowException, OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is cut off, damaged or not a Parquet file. Copy it again. ({error})") from None


def _check_columns(names: list[str], metadata: dict[bytes, bytes], path: Path) -> tuple[str, ...]:
    """Returns those that it is too old to have. One that lost its metadata may be of any version."""
    version = int(metadata.get(VERSION_KEY, 1))
    require_version(version, VERSION, path, "trace")
    lacks = tuple(name for name, (since, _) in ADDED_COLUMNS.items() if since > version and name not in names)
    if missing := [name for name in _TYPES if name not in names and name not in lacks]:
        if "buttons" in missing and _STEP_TABLE_COLUMNS.issubset(names):
            raise _StepTableError(path)
        if "ram" in missing and VERSION_KEY not in metadata:
            raise InputError(f"{path} is Parquet, but not a trace: it has no `ram` column. Move it, or name traces.")
        raise InputError(f"{path} lacks the trace columns {', '.join(missing)}. Save it again with all its columns.")
    return lacks


def _read_info(metadata: dict[bytes, bytes], path: Path) -> TraceInfo:
    if INFO_KEY in metadata:
        return msgspec.json.decode(metadata[INFO_KEY], type=TraceInfo)
    log.info(f"{path} was saved without its metadata, so its game and scenario are unknown. It scores the same.")
    return TraceInfo(game=UNKNOWN, rom_sha1="", scenario_name=UNKNOWN, scenario={}, policy=UNKNOWN, seed=0)


def _to_numpy(batch: pa.RecordBatch, columns: list[str], path: Path) -> Columns:
    """Other programs save the columns in other types."""
    values = {}
    for name, column in zip(columns, batch.columns, strict=True):
        if column.null_count and name != "ending":
            raise InputError(f"{path}: its `{name}` column has missing values. Save it again from the original.")
        try:
            converted = column if column.type == _TYPES[name] else column.cast(_TYPES[name])
        except pa.ArrowException as error:
            raise InputError(f"{path}: its `{name}` column should hold {_TYPES[name]}. ({error})") from None
        values[name] = from_array(converted)
    for name, (least, greatest) in CODE_RANGES.items():
        if name in values and not least <= values[name].min() <= values[name].max() <= greatest:
            raise InputError(f"{path}: its `{name}` column should hold {least} to {greatest}. Use the original.")
    return values
