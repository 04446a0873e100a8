"""Writes scored traces for other tools: CSV for spreadsheets, Minari for offline learners."""

import codecs
import logging
import re
import shutil
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from data.errors import InputError
from data.extras import import_extra
from data.reader import Trace
from data.rows import RAM_SIZE
from replay.transitions import Tracker
from replay.zelda.actions import ACTION_COUNT, WAIT_ACTION
from rewards.analysis.pools import by_game
from rewards.scoring.scheme import Scheme

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_ENTRY_POINT = "training.adapters.environments:TriforceEnv"
_DATASET_ID = re.compile(r"(\w[-\w]+/)*\w[-\w]*-v[0-9]+")


def write_csv(steps: pa.RecordBatchReader, path: Path) -> int:
    """Write what `stream_steps` gives, and return the number of rows."""
    names = _inert(pa.array(steps.schema.names)).to_pylist()
    schema = pa.schema(zip(names, steps.schema.types, strict=True))
    rows = 0
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # without it, Excel garbles accents
        with pyarrow.csv.CSVWriter(file, schema) as writer:
            for batch in steps:
                columns = [_inert(column) if pa.types.is_string(column.type) else column for column in batch.columns]
                writer.write(pa.record_batch(columns, schema=schema))
                rows += len(batch)
    return rows


def _inert(texts: pa.Array) -> pa.Array:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return pc.replace_substring_regex(texts, _FORMULA, r"'\1")


def write_minari(traces: Sequence[Trace], scheme: Scheme, dataset_id: str) -> tuple[Path, int, int]:
    """Make a data set in Minari's own folder. Returns where, and its numbers of episodes and steps."""
    minari = import_extra("minari", extra="minari", purpose="--minari")
    from gymnasium.spaces import Box, Discrete

    if not _DATASET_ID.fullmatch(dataset_id):
        raise InputError(f"{dataset_id!r} is not a name that Minari takes. Give one like triforce/guide-v0.")
    if len(games := {pool.game for pool in by_game(traces)}) > 1:
        raise InputError(f"These traces are of different games ({', '.join(sorted(games))}). Name those of one.")
    folder = minari.storage.get_dataset_path(dataset_id)
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose another version, or run: minari delete {dataset_id}")

    def buffers() -> Iterator[object]:
        episodes = (episode for trace in traces for episode in trace.whole_episodes(skip=trace.unscored_columns))
        for rows in (episode for episode in episodes if len(episode.step) > 1):
            yield minari.data_collector.EpisodeBuffer(
                observations=rows.ram,
                actions=rows.action[1:].astype(np.int64),
                rewards=scheme.score(Tracker().advance(rows)).total,
                terminations=rows.terminated[1:],
                truncations=rows.truncated[1:],
                # As columns, since Minari cannot read back an info of one dimension.
                infos={"objective": rows.objective[:, None], "distance": rows.distance[:, None]},
            )

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # it asks for an author and a link
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                [],
                env=_environment(traces, scheme),
                observation_space=Box(0, 255, (RAM_SIZE,), np.uint8),
                action_space=Discrete(
                    ACTION_COUNT if any(each.info.scenario.get("menu") for each in traces) else WAIT_ACTION + 1
                ),
                algorithm_name=", ".join(dict.fromkeys(trace.info.policy for trace in traces)),
                description=f"Play of {games.pop()} as RAM, scored by Triforce under the scheme {scheme.name}.",
                data_format="parquet",
            )
        _without_sizes(dataset.storage).update_episodes(buffers())
        dataset.storage.update_metadata({"dataset_size": dataset.storage.get_size()})
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # half a data set would load as if it were whole
        raise
    return folder, dataset.storage.total_episodes, dataset.storage.total_steps


def _environment(traces: Sequence[Trace], scheme: Scheme) -> Any:
    """It holds only the spec that `recover_environment` makes a real one from, so that exporting needs no ROM."""
    import gymnasium

    tasks = [
        {"game": each.info.game, "scenario": each.info.scenario, "guidance": each.info.guidance} for each in traces
    ]
    if not tasks[0]["scenario"] or any(task != tasks[0] for task in tasks):
        why = "These traces share no one scenario" if tasks[0]["scenario"] else "A movie has no scenario"
        logging.getLogger("triforce").info(f"{why}, so the data set has no environment.")
        return None
    arguments = tasks[0] | {"scheme": scheme.to_plain(), "observation": "ram", "can_wait": True}
    holder: Any = gymnasium.Env()
    holder.spec = gymnasium.envs.registration.EnvSpec("Triforce-v0", _ENTRY_POINT, kwargs=arguments)
    return holder


def _without_sizes(storage: Any) -> Any:
    """Minari's storage measures its whole folder after each episode, in time that grows with their square."""
    from minari.dataset._storages.arrow_storage import ParquetStorage

    class UnmeasuredStorage(ParquetStorage):
        def get_size(self) -> float:
            return 0.0

    return UnmeasuredStorage(storage.data_path, storage.observation_space, storage.action_space)
