"""Adam, with its state as named tensors for a checkpoint."""

from collections.abc import Sequence
from typing import Any, Final

import torch
from torch import Tensor
from torch.optim.adam import adam

OPTIMISER: Final = "adam."
_OPTIONS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-5, "weight_decay": 0.0, "fused": True}
_OPTIONS |= {"amsgrad": False, "max_exp_avg_sqs": [], "maximize": False}


class Adam:
    """It calls torch's function rather than its class, which takes seconds to import the compiler."""

    def __init__(self, network: torch.nn.Module) -> None:
        self.parameters: list[Tensor] = list(network.parameters())
        self._device = self.parameters[0].device
        self._moments: dict[str, Any] = {
            "exp_avgs": [torch.zeros_like(parameter) for parameter in self.parameters],
            "exp_avg_sqs": [torch.zeros_like(parameter) for parameter in self.parameters],
            "state_steps": [torch.zeros((), device=self._device) for _ in self.parameters],
        }
        # The weights too. They are the live tensors, not copies.
        self.state: dict[str, Tensor] = network.state_dict() | {
            f"{OPTIMISER}{name}.{index}": tensor
            for name, tensors in self._moments.items()
            for index, tensor in enumerate(tensors)
        }

    @torch.no_grad()
    def descend(self, gradients: Sequence[Tensor], learning_rate: float, divisor: float = 1.0) -> None:
        scale = torch.tensor(divisor, device=self._device)
        adam(self.parameters, list(gradients), lr=learning_rate, grad_scale=scale, **self._moments, **_OPTIONS)
