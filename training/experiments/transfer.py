"""Fits one run's weights to another's network, for `train --from`."""

import hashlib

import numpy as np
import safetensors.numpy

from data.errors import InputError
from training.agent import Trained
from training.layers import array_names
from training.observation.groups import feature_names
from training.runs.folder import CHECKPOINT, Run, kept_name
from training.runs.settings import RunSettings, Weights


def identify(source: Trained) -> Weights:
    source.weights()  # a file that does not fit is refused before any run is made
    return Weights(
        str(source.file).encode(errors="replace").decode(), hashlib.sha256(source.file.read_bytes()).hexdigest()
    )


def require_fit(source: Trained, settings: RunSettings) -> None:
    if (hidden := source.run.settings.ppo.hidden) != settings.ppo.hidden:
        raise InputError(
            f"The layers of {source.run.folder} are {list(hidden)} wide. Leave out `hidden` to start from it."
        )


def hand_down(source: Trained, run: Run, heads: int) -> None:
    """Give a new run its first weights. Features and actions that are new to it start at zero, and so do the values."""
    if (run.folder / CHECKPOINT).exists():
        return
    old, new, weights = source.run.settings, run.settings, source.weights()
    (first, _), (last, last_bias) = array_names(0), array_names(len(old.ppo.hidden))
    weights[first] = _picked(weights[first], feature_names(old.observation), feature_names(new.observation))
    outputs = [*new.actions, *[None] * new.value_heads(heads)]
    weights[last] = np.ascontiguousarray(_picked(weights[last].T, list(old.actions), outputs).T)
    weights[last_bias] = _picked(weights[last_bias], list(old.actions), outputs)
    run.write({kept_name(0): safetensors.numpy.save(weights)})


def _picked(rows: np.ndarray, had: list, wanted: list) -> np.ndarray:
    known = dict(zip(had, rows, strict=False))
    return np.array([known.get(name, np.zeros_like(rows[0])) for name in wanted])
