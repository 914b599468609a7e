"""Attention over [batch, heads, length, dim] tensors, by the op `prefill`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call, even_ends
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_16_bits, require_axes, require_shape
from headroom_gpu.ops.softmax.scores import Scores, new_outputs

__tracebackhide__ = True

_MAX_HEADS = 1 << 20  # of the op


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
) -> Any:
    """Returns `out` [batch, heads, length, v_dim], or `(out, lse)`.

    k and v may have fewer heads. A causal mask is aligned bottom-right: the last query sees the
    last key. `window` counts the keys that a query sees, its own included.
    """
    _check(q, k, v)
    out, lse = _attention(q, k, v, causal, scale, window, softcap, alibi_slopes, sinks)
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
    _check(q, k, v)
    require_outputs({"out": out, "lse": lse}, new_outputs(hollow(q), v.shape[3]))
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    outputs = {"out": _batch_as_tokens(out), "lse": None if lse is None else _batch_as_tokens(lse)}
    call = _call(q, k, v, scores, _batch_as_tokens)
    return judge(call, outputs, tolerance, reference_flops, scores.hint(q.shape[2] != k.shape[2]))


def _check(q: Tensor, k: Tensor, v: Tensor) -> None:
    for name, tensor in (("q", q), ("k", k), ("v", v)):
        require_axes(name, tensor, "batch, heads, length, dim")
    require_16_bits("q", q)
    require_shape("k", k, q.shape[0], k.shape[1], k.shape[2], q.shape[3])
    require_shape("v", v, q.shape[0], k.shape[1], k.shape[2], v.shape[3])
    if k.shape[1] == 0 or q.shape[1] % k.shape[1]:
        raise ValueError(
            f"k has {k.shape[1]} heads, which do not divide the {q.shape[1]} of q; "
            "tensors are [batch, heads, length, dim]"
        )


# The op takes [tokens, heads, dim], with no stride for the batch. Each of the two usual layouts
# has such a view. A tensor that is laid out otherwise is copied.
def _batch_as_tokens(tensor: Tensor) -> Tensor:
    return tensor.transpose(1, 2).flatten(0, 1)


def _batch_as_heads(tensor: Tensor) -> Tensor:
    return tensor.flatten(0, 1).transpose(0, 1)


def _has_heads_inside(tensor: Tensor) -> bool:
    batch, heads = tensor.shape[:2]
    return heads == 1 or tensor.stride(1) < tensor.stride(2) or batch * heads > _MAX_HEADS


def _call(
    q: Tensor, k: Tensor, v: Tensor, scores: Scores, fold: Callable[[Tensor], Tensor]
) -> Call:
    batch, per_head = q.shape[0], scores.tensors(q.shape[1])
    if fold is _batch_as_heads and batch > 1:
        per_head = {name: x.repeat(batch) for name, x in per_head.items() if x is not None}
        batch = 1
    ends_q = even_ends(batch, q.shape[2], q.device)
    ends_k = ends_q if k.shape[2] == q.shape[2] else even_ends(batch, k.shape[2], q.device)
    inputs = {"q": fold(q), "k": fold(k), "v": fold(v), **per_head}
    return Call(
        "prefill", inputs, scores.options(), {"cu_seqlens_q": ends_q, "cu_seqlens_k": ends_k}
    )


def _new_outputs(q: Tensor, k: Tensor, v: Tensor, *options: object) -> tuple[Tensor, Tensor]:
    """Laid out so that they fold as q does, with no copy."""
    _check(q, k, v)
    out, lse = ((0, 2, 1, 3), (0, 2, 1)) if _has_heads_inside(q) else ((0, 1, 2, 3), (2, 0, 1))
    return (
        torch.empty_permuted((*q.shape[:3], v.shape[3]), out, dtype=q.dtype, device=q.device),
        torch.empty_permuted(q.shape[:3], lse, dtype=torch.float32, device=q.device),
    )


@operator("attention", _new_outputs)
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
) -> tuple[Tensor, Tensor]:
    out, lse = _new_outputs(q, k, v)
    if q.shape[0] > 0:
        # One query folds either way, and so leaves the choice to the keys.
        fold = (
            _batch_as_tokens if _has_heads_inside(k if q.shape[2] == 1 else q) else _batch_as_heads
        )
        call = _call(q, k, v, Scores(causal, scale, window, softcap, alibi_slopes, sinks), fold)
        launch(call, {"out": fold(out), "lse": fold(lse)})
    return out, lse
