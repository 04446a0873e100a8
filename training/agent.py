"""Plays a trained network, in training and out of it, without torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.bundled import PRETRAINED
from data.compiled import compiled
from data.errors import InputError
from data.rows import Guidance
from replay.env.shard import Actions, Shard
from training.kernels import Kernels
from training.layers import Design, design_of, heads_in
from training.observation import Observer
from training.runs.folder import KEPT, POLICY, SETTINGS, Run

Floats = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]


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
        return self.actions[sample(logits, self.mask(shard), shard.luck())[0]]

    def mask(self, shard: Shard) -> NDArray[np.bool_]:
        """Of its own actions."""
        return shard.action_mask.take(self.actions, axis=1)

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


def sample(logits: Floats, allowed: NDArray[np.bool_], luck: NDArray[Any]) -> tuple[NDArray[np.int8], Floats]:
    """An allowed column for each row, drawn from the softmax by its uniform `luck`, and its log-probability."""
    actions, log_probabilities = np.empty(len(logits), np.int8), np.empty(len(logits), np.float32)
    _sample(logits, allowed, luck, np.empty(allowed.shape[1]), actions, log_probabilities)
    return actions, log_probabilities


@compiled
def _sample(
    logits: Floats,
    allowed: NDArray[np.bool_],
    luck: NDArray[Any],
    cumulative: NDArray[np.float64],
    actions: NDArray[np.int8],
    log_probabilities: Floats,
) -> None:
    choices = allowed.shape[1]
    for row in range(len(logits)):
        highest, total = -np.inf, 0.0
        for action in range(choices):
            if allowed[row, action]:
                highest = max(highest, logits[row, action])
        for action in range(choices):
            total += np.exp(logits[row, action] - highest) if allowed[row, action] else 0.0
            cumulative[action] = total
        chosen = 0
        while chosen < choices - 1 and cumulative[chosen] <= luck[row] * total:
            chosen += 1
        actions[row] = chosen
        log_probabilities[row] = logits[row, chosen] - highest - np.log(total)
