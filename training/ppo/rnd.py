"""Random network distillation (Burda et al., 2019): a state is novel while one network cannot yet copy another."""

from typing import Final

import numpy as np
import torch
from torch import Tensor

from training.agent import Floats
from training.layers import Perceptron
from training.observation.groups import GROUPS, feature_names
from training.ppo.advantages import ReturnNormaliser
from training.ppo.network import Network
from training.ppo.optimiser import Adam
from training.runs.settings import RunSettings

RND: Final = "rnd."
_WIDTH, _OUTPUTS = 128, 32
_LEARNING_RATE: Final = 1e-3
_MINIBATCH: Final = 256
_LEARNT_SHARE: Final = 0.25  # of each rollout, so that novelty does not fade before the agent has followed it
_CLIP: Final = 5.0  # deviations


class Distiller:
    """It sees nothing that moves by itself, or a room of enemies would stay novel for ever."""

    def __init__(self, settings: RunSettings) -> None:
        still = feature_names(tuple(name for name in settings.observation if not GROUPS[name].restless))
        self._columns = [index for index, name in enumerate(feature_names(settings.observation)) if name in still]
        self._weight, size = settings.ppo.rnd, len(self._columns)
        self._target = Network(Perceptron(size, [_WIDTH], _OUTPUTS, 0), settings.seed + 1, last_gain=1)
        self._predictor = Network(Perceptron(size, [_WIDTH, _WIDTH], _OUTPUTS, 0), settings.seed + 2)
        self._adam = Adam(self._predictor)
        self._normaliser = ReturnNormaliser(settings.ppo.num_envs, settings.ppo.rnd_gamma)
        self._moments = torch.zeros((3, size), dtype=torch.float64)  # each feature's count, sum and sum of squares
        kept = {"feature_moments": self._moments, "return_moments": torch.from_numpy(self._normaliser.moments)}
        self.state: dict[str, Tensor] = {RND + name: tensor for name, tensor in (self._adam.state | kept).items()}

    def rewards(self, reached: Floats, random: np.random.Generator) -> tuple[Floats, float]:
        """For observations that are (time, environment, feature), as one head, and the mean error. It then learns."""
        features = self._whitened(torch.from_numpy(reached.reshape(-1, reached.shape[2]).take(self._columns, axis=1)))
        with torch.no_grad():
            targets = self._target(features)[0]
            errors = (self._predictor(features)[0] - targets).square().mean(dim=1).numpy()
        learnt = random.permutation(len(errors))[: max(int(_LEARNT_SHARE * len(errors)), 1)]
        for rows in torch.from_numpy(learnt).split(_MINIBATCH):
            loss = torch.nn.functional.mse_loss(self._predictor(features[rows])[0], targets[rows])
            self._adam.descend(torch.autograd.grad(loss, self._adam.parameters), _LEARNING_RATE)
        scaled = self._normaliser(errors.reshape(*reached.shape[:2], 1), np.zeros(reached.shape[:2], np.bool_))
        return np.float32(self._weight) * scaled, float(errors.mean())

    def _whitened(self, features: Tensor) -> Tensor:
        count, total, squares = self._moments
        count += len(features)
        total += features.sum(dim=0)
        squares += features.square().sum(dim=0)
        mean = total / count
        deviation = (squares / count - mean.square()).clamp(min=1e-8).sqrt()
        return features.sub_(mean.float()).div_(deviation.float()).clamp_(-_CLIP, _CLIP)
