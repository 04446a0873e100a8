"""Scores traces into Arrow tables."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from data.errors import InputError
from data.files import new_file
from data.format import ENDING_NAMES
from data.reader import Trace, find_traces
from replay.transitions import Transitions, read_transitions
from rewards.analysis.rescoring import RETURN_KINDS, Watcher, rescore
from rewards.schemes import load_schemes
from rewards.scoring.scheme import Scheme, SharedWork
from rewards.scoring.scores import Scores
from rewards.terms.catalogue import STEP_COLUMNS

Traces = str | Path | Iterable[str | Path]
Schemes = str | Path | Scheme | Iterable[str | Path | Scheme]

_GROUP_ROWS = 65_536
_STEP_TYPES = ("string", "string", "int64", "int32", "float64", "float64", "bool", "bool")


def score_steps(traces: Traces = (), schemes: Schemes = "flat") -> pa.Table:
    """A row per step and scheme, with a column per term. `stream_steps` gives the same without holding it all."""
    return stream_steps(traces, schemes).read_all()


def stream_steps(traces: Traces = (), schemes: Schemes = "flat") -> pa.RecordBatchReader:
    found, loaded = _open(traces, schemes)
    schema = _step_schema(loaded)

    def batches() -> Iterable[pa.RecordBatch]:
        for trace in found:
            for steps in read_transitions(trace):
                shared: SharedWork = {}
                yield from (_step_batch(schema, trace, steps, scheme.score(steps, shared)) for scheme in loaded)

    return pa.RecordBatchReader.from_batches(schema, batches())


def score_episodes(traces: Traces = (), schemes: Schemes = "flat", *, workers: int | None = None) -> pa.Table:
    """A row per episode and scheme, with its ending and returns. `won` is null where the recorder cut it off."""
    tables = []
    for result in rescore(*_open(traces, schemes), workers=workers):
        episodes = result.episodes
        about = {
            "trace": [trace.name for trace in result.traces],
            "game": [result.game] * len(result.traces),
            "scenario": [result.scenario_of[trace] for trace in result.traces],
            "policy": [trace.info.policy for trace in result.traces],
        }
        columns = {name: pa.array(values).take(episodes["trace"].copy()) for name, values in about.items()}
        columns |= {name: episodes[name].copy() for name in ("episode", "steps", "leg")}
        columns["ending"] = pa.array(ENDING_NAMES).take(episodes["ending"].copy())
        columns["won"] = pa.array(result.won, mask=~result.finished)
        for totals in result.schemes:
            returns = {name: totals.returns[name] for name in RETURN_KINDS}
            name, gamma = (pa.repeat(each, len(episodes)) for each in (totals.scheme.name, float(totals.scheme.gamma)))
            found = episodes["found"].copy()
            tables.append(pa.table({**columns, "scheme": name, **returns, "gamma": gamma, "found": found}))
    return pa.concat_tables(tables)


@contextmanager
def step_writer(
    path: Path, schemes: Sequence[Scheme], traces: Sequence[Trace], *, overwrite: bool = False
) -> Iterator[Watcher]:
    """A watcher for `rescore` that writes the table of `score_steps` under these schemes, as Parquet."""
    if path.exists() and any(path.samefile(trace.path) for trace in traces):
        raise InputError(f"{path} is one of the traces being scored. Write the steps to another file.")
    schema = _step_schema(schemes)
    waiting: list[pa.RecordBatch] = []
    in_use = Lock()  # after a second Ctrl-C, a worker may still be writing when the file is closed

    def flush() -> None:
        with in_use:
            writer.write_table(pa.Table.from_batches(waiting, schema))
        waiting.clear()

    def write(trace: Trace, steps: Transitions, scores: Scores) -> None:
        if scores.scheme in schemes:
            waiting.append(_step_batch(schema, trace, steps, scores))
        if sum(map(len, waiting)) >= _GROUP_ROWS:
            flush()

    with new_file(path, overwrite=overwrite) as unfinished:
        writer = pq.ParquetWriter(unfinished, schema, compression="zstd", write_statistics=STEP_COLUMNS)
        try:
            yield write
            flush()
        finally:
            with in_use:
                writer.close()


def _step_schema(schemes: Sequence[Scheme]) -> pa.Schema:
    terms = dict.fromkeys(name for scheme in schemes for name in scheme.term_names)
    return pa.schema([*zip(STEP_COLUMNS, _STEP_TYPES, strict=True), *((name, "float64") for name in terms)])


def _step_batch(schema: pa.Schema, trace: Trace, steps: Transitions, scores: Scores) -> pa.RecordBatch:
    names = [pa.repeat(name, len(steps)) for name in (trace.name, scores.scheme.name)]
    figures = [steps.episode, steps.step, scores.total, scores.potential, steps.terminated, steps.truncated]
    zeros = np.zeros(len(steps))
    terms = [scores.terms.get(name, zeros) for name in schema.names[len(STEP_COLUMNS) :]]
    return pa.record_batch([*names, *figures, *terms], schema=schema)


def _open(traces: Traces, schemes: Schemes) -> tuple[list[Trace], list[Scheme]]:
    return (
        find_traces([traces] if isinstance(traces, str | PathLike) else traces),
        load_schemes([schemes] if isinstance(schemes, str | PathLike | Scheme) else schemes),
    )
