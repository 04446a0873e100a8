"""What a run needs in order to go on, and the files that are made from it."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from data.errors import InputError
from training.agent import Arrays
from training.ppo.optimiser import OPTIMISER
from training.ppo.rnd import RND
from training.runs.folder import CHECKPOINT, METRICS, POLICY, TENSORBOARD, Run, encode_metrics
from training.runs.metrics import COLUMNS, Metrics, rates, tail


class Checkpoint(NamedTuple):
    """It holds no saved state, so a run folder has nothing of the ROM in it."""

    learner: Arrays
    return_moments: NDArray[np.float64]
    next_episode: int
    metrics: Metrics
    best_score: tuple[float, ...] = ()  # of the weights in BEST
    practice: Mapping[int, Arrays] = {}  # by course

    @property
    def weights(self) -> Arrays:
        return {name: array for name, array in self.learner.items() if not name.startswith((OPTIMISER, RND))}

    @property
    def updates(self) -> int:
        return len(self.metrics["steps"])


def load_checkpoint(run: Run, like: Checkpoint) -> Checkpoint:
    arrays = run.arrays(CHECKPOINT)
    arrays.setdefault("best_score", np.zeros(0))  # version 1 had neither
    arrays.setdefault("metrics.found", np.zeros(len(arrays.get("metrics.steps", ()))))
    needed = [
        name for name in _arrays(like) if not name.startswith("metrics.") or name.removeprefix("metrics.") in COLUMNS
    ]
    if any(name not in arrays for name in needed) or any(
        arrays[f"learner.{name}"].shape != array.shape for name, array in like.learner.items()
    ):
        raise InputError(f"{run.folder / CHECKPOINT} does not fit the run's settings. Undo any edit to them.")

    def under(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): arrays[name] for name in sorted(arrays) if name.startswith(prefix)}

    next_episode, best_score = int(arrays["next_episode"]), tuple(arrays["best_score"].tolist())
    practice = {course: under(f"practice.{course}.") for course in range(1 + len(run.settings.also))}
    return Checkpoint(
        under("learner."), arrays["return_moments"], next_episode, under("metrics."), best_score, practice
    )


def _arrays(checkpoint: Checkpoint) -> Arrays:
    return {
        **{f"learner.{name}": array for name, array in checkpoint.learner.items()},
        **{f"metrics.{name}": column for name, column in checkpoint.metrics.items()},
        **{
            f"practice.{course}.{name}": array
            for course, arrays in checkpoint.practice.items()
            for name, array in arrays.items()
        },
        "return_moments": checkpoint.return_moments,
        "next_episode": np.array(checkpoint.next_episode),
        "best_score": np.array(checkpoint.best_score, np.float64),
    }


def save_checkpoint(run: Run, checkpoint: Checkpoint, kept: dict[str, Arrays]) -> None:
    """`kept` are more weights, by file. The metrics go last: once they say that it is over, the weights are final."""
    run.write(
        {
            **{name: safetensors.numpy.save(weights) for name, weights in kept.items()},
            CHECKPOINT: safetensors.numpy.save(_arrays(checkpoint)),
            POLICY: safetensors.numpy.save(checkpoint.weights),
            METRICS: encode_metrics(checkpoint.metrics),
        }
    )


class TensorBoardLog:
    """Written only at checkpoints, so it never holds updates that a resumed run does again."""

    def __init__(self, run: Run, logged_updates: int) -> None:
        self._file = run.folder / TENSORBOARD / f"events.out.tfevents.{logged_updates:09}"
        self._logged = logged_updates

    def catch_up(self, metrics: Metrics) -> None:
        updates = len(metrics["steps"])
        metrics = tail(metrics, updates - self._logged)
        curves = rates(metrics)
        started = time.time() - metrics["seconds"][-1]
        self._file.parent.mkdir(exist_ok=True)
        with self._file.open("ab") as stream:
            for row in range(self._logged - updates, 0):
                known = {tag: curve[row] for tag, curve in curves.items() if np.isfinite(curve[row])}
                summary = Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in known.items()])
                event = Event(
                    wall_time=started + metrics["seconds"][row], step=int(metrics["steps"][row]), summary=summary
                )
                RecordWriter(stream).write(event.SerializeToString())
        self._logged = updates
