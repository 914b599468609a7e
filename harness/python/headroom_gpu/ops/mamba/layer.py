"""What the two Mamba-2 ops share: a layer's tensors, and the outputs."""

from typing import NamedTuple

import torch
from torch import Tensor

from headroom_gpu.ops.calls.tensors import per_head, require_16_bits, require_axes, require_shape


class Layer(NamedTuple):
    x: Tensor
    dt: Tensor
    A: Tensor
    B: Tensor
    C: Tensor
    D: Tensor | None
    z: Tensor | None
    dt_bias: Tensor | None
    dt_softplus: bool

    def inputs(self) -> dict[str, Tensor | None]:
        """With one axis for all the tokens."""
        tokens = self.x.shape[:-2]
        shapes = {
            "x": self.x.shape,
            "z": self.x.shape,
            "dt": self.x.shape[:-1],
            "B": (*tokens, *self.B.shape[-2:]),
            "C": self.B.shape,
        }
        inputs: dict[str, Tensor | None] = {}
        for name, shape in shapes.items():
            if (tensor := getattr(self, name)) is not None:
                require_shape(name, tensor, *shape)
                inputs[name] = tensor.flatten(0, len(tokens) - 1)
        for name in ("A", "D", "dt_bias"):
            inputs[name] = per_head(name, getattr(self, name), self.x.shape[-2])
        return inputs


def check_layer(x: Tensor, B: Tensor, tokens: str) -> None:
    """`tokens` names the axes before the heads."""
    require_axes("x", x, f"{tokens}, heads, head_dim")
    require_axes("B", B, f"{tokens}, groups, state_dim")
    require_16_bits("x", x)


def new_outputs(x: Tensor, B: Tensor, batch: int) -> dict[str, Tensor]:
    return {
        "out": x.new_empty(x.shape),
        "final_state": x.new_empty((batch, *x.shape[-2:], B.shape[-1]), dtype=torch.float32),
    }
