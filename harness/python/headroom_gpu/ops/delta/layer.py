"""What the delta rule's two ops share: a layer's tensors, and the outputs."""

from typing import NamedTuple

import torch
from torch import Tensor

from headroom_gpu.ops.calls.tensors import require_16_bits, require_axes, require_shape


class Layer(NamedTuple):
    q: Tensor
    k: Tensor
    v: Tensor
    g: Tensor
    beta: Tensor
    scale: float | None
    qk_l2norm: bool

    def inputs(self) -> dict[str, Tensor | None]:
        """With one axis for all the tokens. float32 holds a 16-bit `g` exactly."""
        tokens, heads = self.q.shape[:-2], self.v.shape[-2]
        channels = self.q.shape[-1:] if self.g.dim() >= self.q.dim() else ()
        shapes = {
            "q": self.q.shape,
            "k": self.q.shape,
            "v": (*tokens, *self.v.shape[-2:]),
            "g": (*tokens, heads, *channels),
            "beta": (*tokens, heads),
        }
        inputs: dict[str, Tensor | None] = {}
        for name, shape in shapes.items():
            tensor = getattr(self, name)
            require_shape(name, tensor, *shape)
            if name == "g" and tensor.dtype in (torch.float16, torch.bfloat16):
                tensor = tensor.float()
            inputs[name] = tensor.flatten(0, len(tokens) - 1)
        return inputs

    def options(self) -> dict[str, object]:
        return {"scale": self.scale, "qk_l2norm": self.qk_l2norm}


def check_layer(q: Tensor, v: Tensor, tokens: str) -> None:
    """`tokens` names the axes before the heads."""
    require_axes("q", q, f"{tokens}, key_heads, head_dim")
    require_axes("v", v, f"{tokens}, heads, v_dim")
    require_16_bits("q", q)


def new_outputs(q: Tensor, v: Tensor, batch: int) -> dict[str, Tensor]:
    state = (batch, v.shape[-2], q.shape[-1], v.shape[-1])
    return {"out": q.new_empty(v.shape), "final_state": q.new_empty(state, dtype=torch.float32)}
