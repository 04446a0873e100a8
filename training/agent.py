"""Plays a trained network, in training and out of it, without torch."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.bundled import PRETRAINED
from data.compiled import compiled
from data.errors import InputError
from data.rows import Guidance
from replay.env.shard import Actions, Shard, luck_of
from training.kernels import Kernels
from training.layers import Design, design_of, heads_in
from training.observation import Observer
from training.runs.folder import KEPT, POLICY, SETTINGS, Run

Floats = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]


class Choices(NamedTuple):
    allowed: NDArray[np.bool_]  # a column for each of the agent's actions
    columns: NDArray[np.int8]
    log_probabilities: Floats


class Agent:
    """A `Policy`."""

    def __init__(
        self, design: Design, weights: Mapping[str, NDArray[Any]], observer: Observer, actions: Sequence[int]
    ) -> None:
        self.observer, self.actions = observer, np.array(actions, np.int8)
        self._design, self._weights, self._kernels = design, weights, Kernels()
        self.heads = design.heads

    def __call__(self, shard: Shard) -> Actions:
        logits, _ = self.evaluate(self.observer(shard))
        return self.choose(shard, logits, self.blank_choices(shard.size))

    def blank_choices(self, *shape: int) -> Choices:
        allowed = np.empty((*shape, len(self.actions)), np.bool_)
        return Choices(allowed, np.empty(shape, np.int8), np.empty(shape, np.float32))

    def choose(self, shard: Shard, logits: Floats, choices: Iterable[NDArray[Any]]) -> Actions:
        """Draw an action for each environment by its luck, and fill in their `Choices`."""
        chosen = np.empty(shard.size, np.int8)
        _choose(logits, shard.status, shard.action_mask, self.actions, chosen, *choices)
        return chosen

    def evaluate(self, observations: Floats) -> tuple[Floats, Floats]:
        """Each observation's logit per action, and its value per head."""
        return self._design(self._kernels, self._weights, observations)[:2]


class Trained(NamedTuple):
    """Weights on disk, with the run that they are from."""

    run: Run
    file: Path

    @classmethod
    def find(cls, name: str | Path) -> Trained:
        """`pretrained`, a run for its last weights, or a file of them in a run."""
        path = PRETRAINED if name == "pretrained" else Path(name)
        if path.is_file():
            folder = path.resolve().parent
            folder = folder.parent if folder.name == KEPT else folder
            if not (folder / SETTINGS).exists():
                raise InputError(f"{name} is not in a run. Weights need their run's {SETTINGS}: copy the whole folder.")
            return cls(Run.open(folder), path)
        run = Run.open(path)
        if not (path / POLICY).exists():
            raise InputError(f"{name} has no weights yet. Train it with: triforce train --resume {name}")
        return cls(run, path / POLICY)

    def weights(self) -> Arrays:
        """The compiled layers check no bounds, so a file's shapes are checked here."""
        settings, weights = self.run.settings, self.run.arrays(self.file.resolve())
        Observer(settings.observation, "hints")
        if {name: array.shape for name, array in weights.items()} != design_of(
            settings, heads_in(settings, weights)
        ).shapes:
            raise InputError(f"{self.file} does not fit the network in the run's settings. Restore both.")
        return {name: array.astype(np.float32) for name, array in weights.items()}

    def agent(self, guidance: Guidance | None = None) -> Agent:
        settings, weights = self.run.settings, self.weights()
        observer = Observer(settings.observation, guidance or settings.guidance)
        return Agent(design_of(settings, heads_in(settings, weights)), weights, observer, settings.actions)


@compiled
def _choose(
    logits: Floats,
    statuses: NDArray[np.void],
    action_mask: NDArray[np.bool_],
    actions: Actions,
    chosen: Actions,
    allowed: NDArray[np.bool_],
    columns: NDArray[np.int8],
    log_probabilities: Floats,
) -> None:
    for env in range(len(chosen)):
        for column in range(len(actions)):
            allowed[env, column] = action_mask[env, actions[column]]
        columns[env], log_probabilities[env] = sample(logits[env], allowed[env], luck_of(statuses[env]))
        chosen[env] = actions[columns[env]]


@compiled
def sample(logits: Floats, allowed: NDArray[np.bool_], luck: float) -> tuple[int, float]:
    """An allowed column, drawn from the softmax by a uniform `luck`, and its log-probability."""
    highest, total = -np.inf, 0.0
    for column in range(len(allowed)):
        if allowed[column]:
            highest = max(highest, logits[column])
    for column in range(len(allowed)):
        total += np.exp(logits[column] - highest) if allowed[column] else 0.0
    so_far = 0.0
    for column in range(len(allowed)):
        so_far += np.exp(logits[column] - highest) if allowed[column] else 0.0
        if so_far > luck * total:
            break
    return column, logits[column] - highest - np.log(total)
