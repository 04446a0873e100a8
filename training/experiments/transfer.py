"""Fits one run's weights to another's network, for `train --from`."""

import hashlib

import numpy as np
import safetensors.numpy

from data.errors import InputError
from training.agent import Arrays, Trained
from training.layers import array_names, context_groups, design_of
from training.observation.groups import feature_names
from training.runs.folder import CHECKPOINT, Run, kept_name
from training.runs.settings import RunSettings, Weights


def identify(source: Trained) -> Weights:
    source.weights()  # a file that does not fit is refused before any run is made
    return Weights(
        str(source.file).encode(errors="replace").decode(), hashlib.sha256(source.file.read_bytes()).hexdigest()
    )


def require_fit(source: Trained, settings: RunSettings) -> None:
    old, new = source.run.settings.ppo, settings.ppo
    if old.hidden != new.hidden:
        raise InputError(
            f"The layers of {source.run.folder} are {list(old.hidden)} wide. Leave out `hidden` to start from it."
        )
    if old.attention != new.attention:
        raise InputError(f"{source.run.folder} has attention={old.attention}. Leave that out to start from it.")


def hand_down(source: Trained, run: Run, heads: int) -> None:
    """Give a new run its first weights. Features and actions that are new to it start at zero, and so do the values."""
    if (run.folder / CHECKPOINT).exists():
        return
    old, new, weights = source.run.settings, run.settings, source.weights()
    if new.ppo.attention:
        weights = _fit_attention(weights, old, new, new.value_heads(heads))
    else:
        (first, _), (last, last_bias) = array_names(0), array_names(len(old.ppo.hidden))
        weights[first] = _picked(weights[first], feature_names(old.observation), feature_names(new.observation))
        outputs = [*new.actions, *[None] * new.value_heads(heads)]
        weights[last] = np.ascontiguousarray(_picked(weights[last].T, list(old.actions), outputs).T)
        weights[last_bias] = _picked(weights[last_bias], list(old.actions), outputs)
    run.write({kept_name(0): safetensors.numpy.save(weights)})


def _fit_attention(weights: Arrays, old: RunSettings, new: RunSettings, heads: int) -> Arrays:
    had, wanted = (feature_names(context_groups(each.observation)) for each in (old, new))
    kept = {name: array for name, array in weights.items() if not name.startswith("values")}
    kept |= {name: _picked(weights[name], had, wanted) for name in ("query", "context")}
    return {name: kept.get(name, np.zeros(shape, np.float32)) for name, shape in design_of(new, heads).shapes.items()}


def _picked(rows: np.ndarray, had: list, wanted: list) -> np.ndarray:
    known = dict(zip(had, rows, strict=False))
    return np.array([known.get(name, np.zeros_like(rows[0])) for name in wanted])
