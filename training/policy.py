"""Plays a trained network, in training and out of it, without torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data.bundled import PRETRAINED
from data.compiled import compiled
from data.errors import InputError
from replay.env.shard import Players
from replay.zelda.actions import ACTION_COUNT
from training.observation import OBSERVATION_SIZE, observe
from training.runs.folder import POLICY, Run

Floats = NDArray[np.float32]


class Policy:
    """Threads may share one. A console's result never depends on the others in its batch, as it would with BLAS."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self._layers = [(weights[f"weights.{i}"], weights[f"biases.{i}"]) for i in range(len(weights) // 2)]

    def __call__(self, players: Players) -> NDArray[np.int8]:
        observations = np.empty((len(players.status), OBSERVATION_SIZE), np.float32)
        observe(players, observations)
        logits, _ = self.evaluate(observations)
        return sample(logits, players.allowed, players.luck())[0]

    def evaluate(self, activations: Floats) -> tuple[Floats, Floats]:
        """Each observation's logit per action, and its value per head."""
        for depth, (weight, bias) in enumerate(self._layers, start=1):
            activations = _layer(activations, weight, bias, 0.0 if depth < len(self._layers) else -np.inf)
        return activations[:, :ACTION_COUNT], activations[:, ACTION_COUNT:]


def load_policy(run: str | Path) -> Policy:
    """The policy of a run's last checkpoint, or the bundled one for `pretrained`."""
    opened = Run.open(PRETRAINED if run == "pretrained" else Path(run))
    if not (opened.folder / POLICY).exists():
        raise InputError(f"{run} has no weights yet. Train it with: triforce train --resume {run}")
    weights = opened.arrays(POLICY)
    # The compiled layers check no bounds, so a file's shapes are checked here.
    widths = [OBSERVATION_SIZE, *opened.settings.ppo.hidden]
    widths.append(max(ACTION_COUNT, np.size(weights.get(f"biases.{len(widths) - 1}", ()))))
    shapes: dict[str, tuple[int, ...]]
    shapes = {f"weights.{i}": (widths[i], width) for i, width in enumerate(widths[1:])}
    shapes |= {f"biases.{i}": (width,) for i, width in enumerate(widths[1:])}
    if {name: array.shape for name, array in weights.items()} != shapes:
        raise InputError(f"{opened.folder / POLICY} does not fit the network in the run's settings. Restore both.")
    return Policy({name: array.astype(np.float32) for name, array in weights.items()})


@compiled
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


@compiled
def sample(logits: Floats, allowed: NDArray[np.bool_], luck: NDArray[Any]) -> tuple[NDArray[np.int8], Floats]:
    """An allowed action for each row, drawn from the softmax by its uniform `luck`, and its log-probability."""
    actions = np.zeros(len(logits), np.int8)
    log_probabilities = np.zeros(len(logits), np.float32)
    cumulative = np.zeros(ACTION_COUNT)
    for row in range(len(logits)):
        highest, total = -np.inf, 0.0
        for action in range(ACTION_COUNT):
            if allowed[row, action]:
                highest = max(highest, logits[row, action])
        for action in range(ACTION_COUNT):
            total += np.exp(logits[row, action] - highest) if allowed[row, action] else 0.0
            cumulative[action] = total
        chosen = 0
        while chosen < ACTION_COUNT - 1 and cumulative[chosen] <= luck[row] * total:
            chosen += 1
        actions[row] = chosen
        log_probabilities[row] = logits[row, chosen] - highest - np.log(total)
    return actions, log_probabilities
