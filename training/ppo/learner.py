"""PPO's update: the clipped loss, and the passes of Adam over a rollout."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from training.agent import Arrays
from training.ppo.network import Network
from training.ppo.optimiser import Adam, Spread
from training.runs.settings import PPOSettings

# Threads each take the gradient of a slice of the minibatch. A fixed size keeps the sum the same on any machine.
SLICE = 512
DIAGNOSTICS = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")


class Experience(NamedTuple):
    """A row per step of a rollout."""

    observations: Tensor
    masks: Tensor  # added to the logits
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor  # a column per head
    blows: Tensor
    advised: Tensor  # a column per action


def flush_denormals() -> None:
    """On this thread. Adam's moments decay into them, and they are many times slower."""
    torch.set_flush_denormal(True)


@contextmanager
def worker_threads(workers: int) -> Iterator[Spread]:
    """Threads that each run torch on one core: its own pool spins while it waits, and starves the consoles."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    flush_denormals()
    try:
        with ThreadPoolExecutor(workers, initializer=flush_denormals) as pool:
            yield pool.map if workers > 1 else map
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(usual)


class Learner:
    """`companions` are more tensors to save and restore with its own."""

    def __init__(
        self, settings: PPOSettings, network: Network, device: torch.device, companions: dict[str, Tensor] | None = None
    ) -> None:
        self._settings, self._device = settings, device
        self._network = network
        self._adam = Adam(network, orthogonal=settings.optimiser == "muon")
        self._state = self._adam.state | (companions or {})

    def state(self) -> Arrays:
        """A copy of the weights, the optimiser's state and the companions."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._state.items()}

    def restore(self, arrays: Arrays) -> None:
        for name, array in arrays.items():
            self._state[name].copy_(torch.tensor(array))

    def update(self, batch: Experience, done: float, random: np.random.Generator, spread: Spread) -> dict[str, float]:
        """Learn from a rollout, with `done` as the share of the run that is over. Returns PPO's diagnostics."""
        settings = self._settings
        learning_rate = settings.learning_rate * (1 - settings.anneal * done)
        unfaded = 1 - settings.entropy_anneal * done
        batch = Experience(*(column.to(self._device) for column in batch))
        steps = len(batch.actions)
        diagnostics = []
        for _ in range(settings.epochs):
            order = torch.from_numpy(random.permutation(steps)).to(self._device)
            for minibatch in order.tensor_split(max(1, steps // settings.minibatch)):
                slices = minibatch.split(SLICE) if self._device.type == "cpu" else [minibatch]
                parts = (spread if len(slices) > 1 else map)(
                    partial(self._gradients, batch, unfaded, len(minibatch)), slices
                )
                *gradients, figures = (reduce(Tensor.add_, tensors) for tensors in zip(*parts, strict=True))
                norm = float(torch.linalg.vector_norm(torch.stack(torch.foreach.norm(gradients))))
                if not math.isfinite(norm + float(figures.sum())):
                    raise FloatingPointError(
                        f"the loss is not finite (policy loss {figures[0]:.3g}, value loss {figures[1]:.3g},"
                        f" gradient {norm:.3g}, largest return {batch.returns.abs().max():.3g})"
                    )
                self._adam.descend(gradients, learning_rate, max(1.0, norm / settings.gradient_limit), spread)
                diagnostics.append(figures)
        means = torch.stack(diagnostics).mean(dim=0).tolist()
        return {**dict(zip(DIAGNOSTICS, means, strict=True)), "learning_rate": learning_rate}

    def _gradients(self, batch: Experience, unfaded: float, minibatch: int, rows: Tensor) -> tuple[Tensor, ...]:
        """These rows' part of the minibatch's gradient for each parameter, and then of its diagnostics."""
        part = Experience(*(column.index_select(0, rows) for column in batch))
        clip, entropy_bonus = self._settings.clip, self._settings.entropy * unfaded
        logits, values, hit_logits = self._network(part.observations)
        log_probabilities = (logits + part.masks).log_softmax(dim=1)
        log_ratio = log_probabilities.gather(1, part.actions) - part.log_probabilities
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        policy_loss = -torch.minimum(ratio * part.advantages, clipped * part.advantages).sum()
        value_loss = torch.nn.functional.mse_loss(values, part.returns, reduction="sum") / 2
        entropy = -(log_probabilities.exp() * log_probabilities).sum()
        loss = (policy_loss + self._settings.value_weight * value_loss - entropy_bonus * entropy) / minibatch
        if self._settings.advice:
            loss = loss - self._settings.advice * unfaded * (log_probabilities * part.advised).sum() / minibatch
        if hit_logits is not None:
            foreseen = hit_logits.gather(1, part.actions)
            loss = loss + binary_cross_entropy_with_logits(foreseen, part.blows, reduction="sum") / minibatch
        with torch.no_grad():
            figures = [policy_loss, value_loss, entropy, (ratio - 1 - log_ratio).sum(), (ratio != clipped).sum()]
            diagnostics = torch.stack(figures) / minibatch
        return *torch.autograd.grad(loss, self._adam.parameters), diagnostics
