"""A run on disk. Each file is replaced whole or not at all, and none holds code."""

from collections.abc import Iterable, Iterator, Mapping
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

from data.documents import read_text
from data.errors import InputError, require_version
from data.files import replace_file
from training.runs.metrics import COLUMNS, Metrics
from training.runs.settings import FORMAT_VERSION, RunSettings

SETTINGS: Final = "settings.json"
METRICS: Final = "metrics.parquet"
POLICY: Final = "policy.safetensors"
CHECKPOINT: Final = "checkpoint.safetensors"
TRACES: Final = "traces"
TENSORBOARD: Final = "tensorboard"
MAX_SETTINGS_BYTES: Final = 4 << 20

PRETRAINED: Final = Path(__file__).parent.parent / "pretrained"
STUDY: Final = Path(__file__).parent.parent / "study"


class _Versioned(msgspec.Struct):
    format: int


class _SchemeOutline(msgspec.Struct):
    damage: dict[str, Any] = {}
    terms: dict[str, dict[str, Any]] = {}


class _Outline(msgspec.Struct):
    """What a report relies on. Only scoring checks the whole scheme, since that needs the user's own terms."""

    scheme: _SchemeOutline


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: RunSettings

    @classmethod
    def open(cls, folder: Path) -> "Run":
        file = folder / SETTINGS
        if not file.is_file():
            raise InputError(f"{folder} is not a run: it has no {SETTINGS}. Name a folder that `triforce train` made.")
        with _reading(file):
            text = read_text(file, MAX_SETTINGS_BYTES)
            require_version(msgspec.json.decode(text, type=_Versioned).format, FORMAT_VERSION, folder, "run")
            msgspec.json.decode(text, type=_Outline)
            return cls(folder, msgspec.json.decode(text, type=RunSettings))

    def require_observation(self, version: int) -> None:
        if self.settings.observation_version != version:
            raise InputError(
                f"{self.folder} was trained on observation version {self.settings.observation_version}, and this"
                f" release has version {version}. `report` still reads it; to play it, train it again."
            )

    def require_checkpoint(self) -> None:
        """Without one, training would start afresh and replace the weights that the run has earned."""
        if not (self.folder / CHECKPOINT).exists() and any((self.folder / name).exists() for name in (POLICY, METRICS)):
            raise InputError(f"{self.folder} has lost its {CHECKPOINT}, so it cannot go on. Restore it, or train anew.")

    def metrics(self) -> Metrics:
        """A column per figure and a row per update: no rows before the first checkpoint."""
        file = self.folder / METRICS
        if not file.exists():
            return {name: np.zeros(0) for name in COLUMNS}
        with _reading(file), pq.ParquetFile(file) as parquet:
            table = parquet.read()
            return {name: table[name].to_numpy().astype(np.float64) for name in [*COLUMNS, *table.column_names]}

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """What the policy's or the checkpoint's file holds."""
        with _reading(self.folder / name):
            return safetensors.numpy.load_file(self.folder / name)

    def share_done(self, metrics: Metrics) -> float:
        return float(self.settings.share_done(metrics["steps"].max(initial=0), metrics["seconds"].max(initial=0)))

    @property
    def finished(self) -> bool:
        return self.share_done(self.metrics()) == 1

    def is_vacant(self) -> bool:
        return not self.folder.is_file() and not any(self.folder.glob("[!.]*"))

    def write_settings(self) -> None:
        self.write({SETTINGS: msgspec.json.format(msgspec.json.encode(self.settings), indent=1) + b"\n"})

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


def find_runs(paths: Iterable[Path]) -> list[Run]:
    """The runs at or below these paths. `study` names the bundled study, unless there is such a folder."""
    folders = [STUDY if path == Path("study") and not path.exists() else path for path in paths]
    files = {file.resolve(): file for folder in folders for file in sorted(folder.rglob(SETTINGS))}
    return [Run.open(file.parent) for file in files.values() if _is_of_a_run(file)]


def _is_of_a_run(settings: Path) -> bool:
    """Other programs keep files of this name too."""
    with settings.open("rb") as file:
        return settings.with_name(METRICS).exists() or b'"observation_version"' in file.read(MAX_SETTINGS_BYTES)


def encode_metrics(metrics: Metrics) -> bytes:
    """Whole numbers stay exact, and the rest are single precision, which keeps a study small."""
    columns = {
        name: column.astype(np.int64 if COLUMNS.get(name) is int else np.float32) for name, column in metrics.items()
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
