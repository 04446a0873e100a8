"""A run on disk. Each file is replaced whole or not at all, and none holds code."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from data.bundled import STUDY
from data.documents import read_text
from data.errors import InputError, require_version
from data.files import replace_file
from rewards import Scheme, TermFile
from rewards.terms.catalogue import catalogue
from training.runs.evaluation import Evaluation
from training.runs.metrics import ALSO, COLUMNS, ENDING, Metrics
from training.runs.migrations import migrate
from training.runs.settings import FORMAT_VERSION, UNKNOWN_HASH, RunSettings

SETTINGS: Final = "settings.json"
METRICS: Final = "metrics.parquet"
POLICY: Final = "policy.safetensors"
CHECKPOINT: Final = "checkpoint.safetensors"
EVALUATION: Final = "evaluation.json"
KEPT: Final = "checkpoints"  # earlier weights, in the form of POLICY
BEST: Final = f"{KEPT}/best.safetensors"
TRACES: Final = "traces"
TENSORBOARD: Final = "tensorboard"
MAX_SETTINGS_BYTES: Final = 4 << 20


class _Versioned(msgspec.Struct):
    format: int


class _SchemeOutline(msgspec.Struct):
    damage: dict[str, Any] = {}
    terms: dict[str, dict[str, Any]] = {}


class _Outline(msgspec.Struct):
    """What a report relies on. Only scoring checks the whole scheme, since that needs the user's own terms."""

    scheme: _SchemeOutline
    scenario: dict[str, Any]


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: RunSettings

    @classmethod
    def open(cls, folder: Path) -> Run:
        file = folder / SETTINGS
        if not file.is_file():
            raise InputError(f"{folder} is not a run: it has no {SETTINGS}. Name a folder that `triforce train` made.")
        with _reading(file):
            text = read_text(file, MAX_SETTINGS_BYTES)
            require_version(msgspec.json.decode(text, type=_Versioned).format, FORMAT_VERSION, folder, "run")
            msgspec.json.decode(text, type=_Outline)
            return cls(folder, msgspec.convert(migrate(msgspec.json.decode(text)), RunSettings))

    def scheme(self, term_files: Sequence[TermFile], or_else: str) -> Scheme:
        """The scheme that it trains on, once it is sure that these files hold the very terms that it had."""
        settings, offered = self.settings, catalogue(term_files)
        for name, kept in settings.term_hashes.items():
            if name not in offered or not offered[name].source_hash:
                raise InputError(
                    f"{self.folder} was trained with your term {name}. Name its file with --terms, or {or_else}."
                )
            if kept == UNKNOWN_HASH:
                logging.getLogger("triforce").info(
                    f"{self.folder} kept no hash of {name}, so an edit to it cannot be told."
                )
            elif kept != offered[name].source_hash:
                file = offered[name].function.__code__.co_filename
                raise InputError(
                    f"{file} has changed since {self.folder} was trained with its {name}. Restore it, or {or_else}."
                )
        # A term with an amount of its own would join the scheme, and one that was off need not be at hand.
        listed = {name: table for name, table in settings.scheme.get("terms", {}).items() if table.get("amount")}
        terms = {name: 0 for name, term in offered.items() if term.amount} | listed
        scheme = Scheme(str(self.folder / SETTINGS), settings.scheme | {"terms": terms}, term_files)
        scheme.name = settings.scheme_name
        return scheme

    def require_checkpoint(self) -> None:
        """Without one, training would start afresh and replace the weights that the run has earned."""
        has = {name for name in (CHECKPOINT, POLICY, METRICS) if (self.folder / name).exists()}
        if has and CHECKPOINT not in has and not (POLICY in has and self.share_done(self.metrics()) == 1):
            raise InputError(f"{self.folder} has lost its {CHECKPOINT}, so it cannot go on. Restore it, or train anew.")

    def metrics(self) -> Metrics:
        """A column per figure and a row per update: no rows before the first checkpoint."""
        file = self.folder / METRICS
        if not file.exists():
            return {name: np.zeros(0) for name in COLUMNS}
        with _reading(file), pq.ParquetFile(file) as parquet:
            table = parquet.read()
            stored = {name: table[name].to_numpy().astype(np.float64) for name in table.column_names}
            stored.setdefault("found", np.zeros(len(table)))  # version 1 had a route in every run
            return {name: stored[name] for name in [*COLUMNS, *stored]}

    def evaluation(self, metrics: Metrics | None = None) -> Evaluation | None:
        """That of the run's present weights, if they have had one."""
        file = self.folder / EVALUATION
        if not file.exists():
            return None
        with _reading(file):
            evaluation = msgspec.json.decode(read_text(file), type=Evaluation)
        return evaluation if evaluation.steps == (metrics or self.metrics())["steps"].max(initial=0) else None

    def arrays(self, name: str | Path) -> dict[str, NDArray[Any]]:
        """What a file of weights, or the checkpoint, holds."""
        with _reading(self.folder / name):
            return safetensors.numpy.load_file(self.folder / name)

    def unsampled(self) -> dict[int, Path]:
        """The kept weights that have no trace yet, by their steps of training."""
        files = {
            int(file.stem[5:]): file for file in sorted(self.folder.glob(kept_name("*"))) if file.stem[5:].isdecimal()
        }
        return {steps: file for steps, file in files.items() if not self.sample_file(steps).exists()}

    def sample_file(self, steps: int) -> Path:
        return self.folder / TRACES / f"step-{steps:09}.parquet"

    def share_done(self, metrics: Metrics) -> float:
        return float(self.settings.share_done(metrics["steps"].max(initial=0), metrics["seconds"].max(initial=0)))

    @property
    def finished(self) -> bool:
        """Trained to its length, and evaluated."""
        metrics = self.metrics()
        return self.share_done(metrics) == 1 and self.evaluation(metrics) is not None

    def is_vacant(self) -> bool:
        return not self.folder.is_file() and not any(self.folder.glob("[!.]*"))

    def write_settings(self) -> None:
        self.write({SETTINGS: encode_json(self.settings)})

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace the files, in the order given."""
        for name, content in files.items():
            try:
                replace_file(self.folder / name, content)
            except OSError as error:
                cause = f"Could not write {self.folder / name}: {error.strerror}."
                raise OSError(f"{cause} The last checkpoint is kept.") from error

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps other commands from training this run. The claim ends with the process, however that ends."""
        try:
            claim = FileLock(self.folder / ".lock").acquire(timeout=3)
        except Timeout:
            raise InputError(f"Another command is training {self.folder}. Wait for it, or use another --out.") from None
        with claim:
            yield


def kept_name(steps: int | str) -> str:
    return f"{KEPT}/step-{steps if isinstance(steps, str) else format(steps, '09')}.safetensors"


def find_runs(paths: Iterable[Path]) -> list[Run]:
    """The runs at or below these paths. `study` names the bundled study, unless there is such a folder."""
    folders = [STUDY if path == Path("study") and not path.exists() else path for path in paths]
    files = {file.resolve(): file for folder in folders for file in sorted(folder.rglob(SETTINGS))}
    return [Run.open(file.parent) for file in files.values() if _is_of_a_run(file)]


def _is_of_a_run(settings: Path) -> bool:
    """Other programs keep files of this name too."""
    with settings.open("rb") as file:
        return settings.with_name(METRICS).exists() or b'"scheme_name"' in file.read(MAX_SETTINGS_BYTES)


def encode_json(value: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def encode_metrics(metrics: Metrics) -> bytes:
    """Whole numbers stay exact, and the rest are single precision, which keeps a study small."""
    columns = {
        name: column.astype(np.int64 if COLUMNS.get(name) is int or name.startswith((ENDING, ALSO)) else np.float32)
        for name, column in metrics.items()
    }
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table(columns),
        sink,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        store_schema=False,
    )
    return sink.getvalue().to_pybytes()


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, msgspec.MsgspecError, pa.ArrowException, safetensors.SafetensorError) as error:
        raise InputError(f"{file} is damaged ({error}). Restore it from a copy, or train the run again.") from error
