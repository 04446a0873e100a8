"""The network as torch trains it. `training.policy` runs the same weights for play."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from replay.zelda.actions import ACTION_COUNT


class Network(nn.Module):
    """A ReLU perceptron whose last layer gives a logit per action, then a value per head."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], heads: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        # Weights are (inputs, outputs), so that play can skip the rows of inputs that are zero.
        shapes = list(pairwise([inputs, *hidden, ACTION_COUNT + heads]))
        weights = [nn.init.orthogonal_(torch.empty(shape), 2**0.5, generator) for shape in shapes]
        weights[-1] *= 0.01  # start with every action as likely as the next, and values near zero
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(outputs) for _, outputs in shapes)
        self._layers = list(zip(self.weights, self.biases, strict=True))

    def forward(self, activations: Tensor) -> tuple[Tensor, ...]:
        for weight, bias in self._layers[:-1]:
            activations = torch.addmm(bias, activations, weight).relu_()
        weight, bias = self._layers[-1]
        return torch.addmm(bias, activations, weight).tensor_split([ACTION_COUNT], dim=1)
