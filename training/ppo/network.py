"""A network as torch trains it."""

import torch
from torch import Tensor, nn

from training.layers import Design, Outputs


class Network:
    """It is also the `Operations` that its design is written in."""

    def __init__(self, design: Design, seed: int, last_gain: float = 0.01, device: torch.device | None = None) -> None:
        self.design, generator = design, torch.Generator().manual_seed(seed)
        self.weights: dict[str, Tensor] = {}
        for name, shape in sorted(design.shapes.items(), key=lambda entry: -len(entry[1])):  # as checkpoints have them
            weight = torch.zeros(shape)
            if len(shape) == 2:
                nn.init.orthogonal_(weight, design.gain, generator)
                # A small one starts with every action as likely as the next, and values near zero.
                weight *= last_gain if name in design.last else 1
            self.weights[name] = weight.to(device).requires_grad_()
        self.quickest = torch.bfloat16 if _has_bfloat16(device) else torch.float32

    def __call__(self, observations: Tensor) -> Outputs:
        return self.design(self, self.weights, observations)

    def layer(self, inputs: Tensor, weight: Tensor, addend: Tensor | None = None, relu: bool = False) -> Tensor:
        weight = weight.to(inputs.dtype)
        if addend is not None and inputs.ndim == 2:
            outputs = torch.addmm(addend.to(inputs.dtype), inputs, weight)
        else:
            outputs = inputs.contiguous() @ weight
            outputs = outputs if addend is None else outputs.add_(addend.to(inputs.dtype))
        return outputs.relu_() if relu else outputs

    def look_up(self, table: Tensor, rows: Tensor) -> Tensor:
        return nn.functional.embedding(rows.long(), table).to(rows.dtype)

    def attend(self, scores: Tensor, values: Tensor) -> Tensor:
        return (scores.transpose(-1, -2).softmax(-1) @ values).flatten(-2)

    def chance(self, logits: Tensor) -> Tensor:
        return logits.detach().sigmoid()

    def rough(self, array: Tensor) -> Tensor:
        return array.to(self.quickest)

    def exact(self, array: Tensor) -> Tensor:
        return array.float()


def _has_bfloat16(device: torch.device | None) -> bool:
    """Where a CPU has instructions for it, products are five times as fast. Elsewhere they are slower."""
    return (device is None or device.type == "cpu") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
