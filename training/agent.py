"""Plays a trained network, in training and out of it, without torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data.bundled import PRETRAINED
from data.compiled import allocating
from data.errors import InputError
from data.rows import Guidance
from replay.env.shard import Actions, Shard
from training.layers import array_names, layer_shapes
from training.observation import Observer
from training.runs.folder import KEPT, POLICY, SETTINGS, Run

Floats = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]


class Agent:
    """A `Policy`. An environment's result never depends on the others in its batch, as it would with BLAS."""

    def __init__(self, weights: Mapping[str, NDArray[Any]], observer: Observer, actions: Sequence[int]) -> None:
        self.observer, self.actions = observer, np.array(actions, np.int8)
        names = map(array_names, range(len(weights) // 2))
        self._layers = [(weights[weight], weights[bias]) for weight, bias in names]
        self.heads = len(self._layers[-1][1]) - len(actions)

    def __call__(self, shard: Shard) -> Actions:
        logits, _ = self.evaluate(self.observer(shard))
        return self.actions[sample(logits, self.mask(shard), shard.luck())[0]]

    def mask(self, shard: Shard) -> NDArray[np.bool_]:
        """Of its own actions."""
        return shard.action_mask.take(self.actions, axis=1)

    def evaluate(self, activations: Floats) -> tuple[Floats, Floats]:
        """Each observation's logit per action, and its value per head."""
        for depth, (weight, bias) in enumerate(self._layers, start=1):
            activations = _layer(activations, weight, bias, 0.0 if depth < len(self._layers) else -np.inf)
        return activations[:, : len(self.actions)], activations[:, len(self.actions) :]


class Trained(NamedTuple):
    """Weights on disk, with the run that they are from."""

    run: Run
    file: Path

    @classmethod
    def find(cls, name: str | Path) -> "Trained":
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
        inputs, hidden = Observer(settings.observation, "hints").size, settings.ppo.hidden
        heads = np.size(weights.get(array_names(len(hidden))[1], ())) - len(settings.actions)
        expected: dict[str, tuple[int, ...]] = {}
        for depth, shape in enumerate(layer_shapes(inputs, hidden, len(settings.actions), max(heads, 0))):
            expected |= zip(array_names(depth), (shape, shape[1:]), strict=True)
        if {name: array.shape for name, array in weights.items()} != expected:
            raise InputError(f"{self.file} does not fit the network in the run's settings. Restore both.")
        return {name: array.astype(np.float32) for name, array in weights.items()}

    def agent(self, guidance: Guidance | None = None) -> Agent:
        settings = self.run.settings
        return Agent(self.weights(), Observer(settings.observation, guidance or settings.guidance), settings.actions)


@allocating
def _layer(inputs: Floats, weight: Floats, bias: Floats, floor: float) -> Floats:
    """max(inputs @ weight + bias, floor). Most inputs are zero, and the rest are added four at a time."""
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    active = np.zeros(inputs.shape[1] + 4, np.uint32)
    amounts = np.zeros(inputs.shape[1] + 4, np.float32)
    for row in range(len(inputs)):
        count = 0
        for index, amount in enumerate(inputs[row]):
            active[count], amounts[count] = index, amount
            count += amount != 0
        amounts[count : count + 4] = 0
        output = outputs[row]
        for unit in range(len(output)):
            output[unit] = bias[unit]
        for at in range(0, count, 4):
            a, b, c, d = amounts[at], amounts[at + 1], amounts[at + 2], amounts[at + 3]
            p, q, r, s = weight[active[at]], weight[active[at + 1]], weight[active[at + 2]], weight[active[at + 3]]
            for unit in range(len(output)):
                output[unit] += a * p[unit] + b * q[unit] + c * r[unit] + d * s[unit]
        for unit in range(len(output)):
            output[unit] = max(output[unit], np.float32(floor))
    return outputs


@allocating
def sample(logits: Floats, allowed: NDArray[np.bool_], luck: NDArray[Any]) -> tuple[NDArray[np.int8], Floats]:
    """An allowed column for each row, drawn from the softmax by its uniform `luck`, and its log-probability."""
    actions = np.zeros(len(logits), np.int8)
    log_probabilities = np.zeros(len(logits), np.float32)
    choices = allowed.shape[1]
    cumulative = np.zeros(choices)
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
    return actions, log_probabilities
