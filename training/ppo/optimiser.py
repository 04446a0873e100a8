"""Adam, with its state as named tensors for a checkpoint."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final

import torch
from torch import Tensor
from torch.optim.adam import adam

from training.ppo.network import Network

Spread = Callable[..., Iterator[Any]]  # `map`, over the worker threads

OPTIMISER: Final = "adam."
_OPTIONS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-5, "weight_decay": 0.0, "fused": True}
_OPTIONS |= {"amsgrad": False, "max_exp_avg_sqs": [], "maximize": False}
_NEWTON_SCHULZ, _MOMENTUM = (3.4445, -4.7750, 2.0315), 0.95
_LIKE_ADAM: Final = 0.2  # the root mean square of Adam's steps, so that one learning rate serves both
_LEAST_SIDE: Final = 8


class Adam:
    """It calls torch's function rather than its class, which takes seconds to import the compiler."""

    def __init__(self, network: Network, orthogonal: bool = False) -> None:
        """With `orthogonal`, the inner matrices take Muon's steps instead (Jordan et al., 2024)."""
        self._precision = network.quickest
        self._inner = [
            index
            for index, (name, weight) in enumerate(network.weights.items())
            if orthogonal and min(weight.shape) >= _LEAST_SIDE and weight.ndim == 2 and name not in network.design.last
        ]
        self.parameters: list[Tensor] = list(network.weights.values())
        self._device = self.parameters[0].device
        self._moments: dict[str, Any] = {
            "exp_avgs": [torch.zeros_like(parameter) for parameter in self.parameters],
            "exp_avg_sqs": [torch.zeros_like(parameter) for parameter in self.parameters],
            "state_steps": [torch.zeros((), device=self._device) for _ in self.parameters],
        }
        # The weights too. They are the live tensors, not copies.
        self.state: dict[str, Tensor] = {name: weight.detach() for name, weight in network.weights.items()} | {
            f"{OPTIMISER}{name}.{index}": tensor
            for name, tensors in self._moments.items()
            for index, tensor in enumerate(tensors)
        }

    @torch.no_grad()
    def descend(
        self, gradients: Sequence[Tensor], learning_rate: float, divisor: float = 1.0, spread: Spread = map
    ) -> None:
        scale = torch.tensor(divisor, device=self._device)
        outer = [index for index in range(len(gradients)) if index not in self._inner]
        parameters, slopes = [self.parameters[index] for index in outer], [gradients[index] for index in outer]
        moments: Any = {name: [tensors[index] for index in outer] for name, tensors in self._moments.items()}
        adam(parameters, slopes, lr=learning_rate, grad_scale=scale, **moments, **_OPTIONS)

        def muon_step(index: int) -> Tensor:
            gradient, momentum = gradients[index] / divisor, self._moments["exp_avgs"][index]
            ahead = gradient.lerp_(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
            return _orthogonal(ahead.to(self._precision))

        for index, step in zip(self._inner, spread(muon_step, self._inner), strict=True):
            self.parameters[index].add_(step, alpha=-learning_rate * _LIKE_ADAM * max(step.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Its singular values are brought near 1 by Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    first, third, fifth = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix
