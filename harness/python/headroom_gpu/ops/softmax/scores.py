"""What the attention ops share: the options that shape the scores, and the outputs."""

from typing import NamedTuple

import torch
from torch import Tensor

from headroom_gpu.ops.calls.tensors import per_head, require_16_bits


class Scores(NamedTuple):
    causal: bool
    scale: float | None
    window: int | None
    softcap: float | None
    alibi_slopes: Tensor | None
    sinks: Tensor | None

    def options(self) -> dict[str, object]:
        numbers = {name: getattr(self, name) for name in ("scale", "window", "softcap")}
        return {"causal": str(self.causal), **numbers}  # None must not select the op's default

    def tensors(self, heads: int) -> dict[str, Tensor | None]:
        return {
            name: per_head(name, getattr(self, name), heads) for name in ("alibi_slopes", "sinks")
        }

    def hint(self, lengths_differ: bool) -> str:
        """For an assert that has failed."""
        if not (self.causal and lengths_differ):
            return ""
        return (
            ". The causal mask is aligned bottom-right, so the last query sees the last key; "
            "PyTorch's is_causal is aligned top-left"
        )


def new_outputs(q: Tensor, v_dim: int) -> dict[str, Tensor]:
    require_16_bits("q", q)
    return {
        "out": q.new_empty((*q.shape[:-1], v_dim)),
        "lse": q.new_empty(q.shape[:-1], dtype=torch.float32),
    }
