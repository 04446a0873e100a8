"""Where a network learns. A GPU's overhead can outweigh a small network's work, so `auto` tries both."""

import time

import numpy as np
import torch
from msgspec.structs import replace

from data.errors import InputError
from training.layers import Design
from training.observation.groups import feature_names
from training.ppo.learner import Experience, Learner
from training.ppo.network import Network
from training.ppo.optimiser import Spread
from training.runs.settings import RunSettings

_TRIES = 4  # the first loads the device's code


def candidate_devices(name: str) -> list[torch.device]:
    cpu, cuda = torch.device("cpu"), torch.device("cuda")
    if name != "cpu" and torch.cuda.is_available():
        return [cpu, cuda] if name == "auto" else [cuda]
    if name == "cuda":
        raise InputError("torch finds no CUDA device here. Use --device cpu, or install a CUDA build of torch.")
    return [cpu]


def fastest(devices: list[torch.device], settings: RunSettings, design: Design, spread: Spread) -> torch.device:
    if len(devices) == 1:
        return devices[0]
    return min(devices, key=lambda device: seconds_per_minibatch(device, settings, design, spread))


def seconds_per_minibatch(device: torch.device, settings: RunSettings, design: Design, spread: Spread) -> float:
    """On blank steps, with a network that is then thrown away."""
    ppo, actions = replace(settings.ppo, epochs=1), len(settings.actions)
    rows = min(ppo.minibatch, ppo.num_envs * ppo.rollout)
    batch = Experience(
        observations=torch.zeros(rows, len(feature_names(settings.observation))),
        masks=torch.zeros(rows, actions),
        actions=torch.zeros(rows, 1, dtype=torch.int64),
        log_probabilities=torch.zeros(rows, 1),
        advantages=torch.ones(rows, 1),
        returns=torch.ones(rows, design.heads),
        blows=torch.zeros(rows, 1),
        advised=torch.zeros(rows, actions, dtype=torch.bool),
    )
    learner, times = Learner(ppo, Network(design, settings.seed, device=device), device), [time.perf_counter()]
    for _ in range(_TRIES):
        learner.update(batch, 0, np.random.default_rng(0), spread)  # it reads its figures, so it waits for the device
        times.append(time.perf_counter())
    return float(np.diff(times).min())
