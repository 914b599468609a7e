"""Attention over [batch, heads, length, dim] tensors, by the op `prefill`."""

from typing import Any

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.softmax.batched_backward import BACKWARD
from headroom_gpu.ops.softmax.folding import (
    batch_as_heads,
    batch_as_tokens,
    batched_call,
    check_batched,
    has_heads_inside,
)
from headroom_gpu.ops.softmax.scores import Scores, new_outputs

__tracebackhide__ = True


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    return_lse: bool = False,
    deterministic: bool = False,
) -> Any:
    """Returns `out` [batch, heads, length, v_dim], or `(out, lse)`.

    k and v may have fewer heads. A causal mask is aligned bottom-right: the last query sees the
    last key. `window` counts the keys that a query sees, its own included. With `deterministic`,
    the gradients have the same bits in every run.
    """
    check_batched(q, k, v)
    out, lse = _attention(
        q, k, v, causal, scale, window, softcap, alibi_slopes, sinks, deterministic
    )
    return (out, lse.contiguous()) if return_lse else out


@checks_arguments
def assert_attention(
    out: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    lse: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """Raises AssertionError unless every row of `out`, and of `lse`, is what `attention` defines.

    Returns the worst row's error over its tolerance. Raises `Unchecked` where it cannot judge all.
    """
    check_batched(q, k, v)
    require_outputs({"out": out, "lse": lse}, new_outputs(hollow(q), v.shape[3]))
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    outputs = {"out": batch_as_tokens(out), "lse": None if lse is None else batch_as_tokens(lse)}
    call = batched_call(q, k, v, scores, batch_as_tokens)
    return judge(call, outputs, tolerance, reference_flops, scores.hint(q.shape[2] != k.shape[2]))


def _new_outputs(q: Tensor, k: Tensor, v: Tensor, *options: object) -> tuple[Tensor, Tensor]:
    """Laid out so that they fold as q does, with no copy."""
    check_batched(q, k, v)
    out, lse = ((0, 2, 1, 3), (0, 2, 1)) if has_heads_inside(q) else ((0, 1, 2, 3), (2, 0, 1))
    return (
        torch.empty_permuted((*q.shape[:3], v.shape[3]), out, dtype=q.dtype, device=q.device),
        torch.empty_permuted(q.shape[:3], lse, dtype=torch.float32, device=q.device),
    )


@operator("attention", _new_outputs, backward=BACKWARD)
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    deterministic: bool = False,
) -> tuple[Tensor, Tensor]:
    out, lse = _new_outputs(q, k, v)
    if q.shape[0] > 0:
        # One query folds either way, and so leaves the choice to the keys.
        fold = batch_as_tokens if has_heads_inside(k if q.shape[2] == 1 else q) else batch_as_heads
        call = batched_call(
            q, k, v, Scores(causal, scale, window, softcap, alibi_slopes, sinks), fold
        )
        launch(call, {"out": fold(out), "lse": fold(lse)})
    return out, lse
