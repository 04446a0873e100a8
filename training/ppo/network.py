"""The network as torch trains it."""

import torch
from torch import Tensor, nn


class Network(nn.Module):
    def __init__(self, shapes: list[tuple[int, int]], actions: int, seed: int, last_gain: float = 0.01) -> None:
        super().__init__()
        self._actions, generator = actions, torch.Generator().manual_seed(seed)
        weights = [nn.init.orthogonal_(torch.empty(shape), 2**0.5, generator) for shape in shapes]
        weights[-1] *= last_gain  # a small one starts with every action as likely as the next, and values near zero
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(outputs) for _, outputs in shapes)
        self._layers = list(zip(self.weights, self.biases, strict=True))

    def forward(self, activations: Tensor) -> tuple[Tensor, ...]:
        for weight, bias in self._layers[:-1]:
            activations = torch.addmm(bias, activations, weight).relu_()
        weight, bias = self._layers[-1]
        return torch.addmm(bias, activations, weight).tensor_split([self._actions], dim=1)
