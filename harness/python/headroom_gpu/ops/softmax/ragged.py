"""The op `prefill`: attention over sequences that lie end to end."""

from typing import Any

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call, batch_of, ragged_ends
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import on_host, require_axes, require_shape
from headroom_gpu.ops.softmax.scores import Scores, new_outputs

__tracebackhide__ = True


def prefill(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    max_seqlen_q: int | None = None,
    max_seqlen_k: int | None = None,
    return_lse: bool = False,
) -> Any:
    """`attention` for [tokens, heads, dim] tensors. Returns `out`, or `(out, lse)`.

    With lengths on a GPU, `max_seqlen_q` saves launching blocks that have nothing to do.
    """
    _check(q, k, v, cu_seqlens_q, cu_seqlens_k)
    scores = (causal, scale, window, softcap, alibi_slopes, sinks)
    out, lse = _prefill(q, k, v, cu_seqlens_q, cu_seqlens_k, *scores, max_seqlen_q, max_seqlen_k)
    return (out, lse) if return_lse else out


@checks_arguments
def assert_prefill(
    out: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    *,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    max_seqlen_q: int | None = None,
    max_seqlen_k: int | None = None,
    lse: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `prefill`."""
    _check(q, k, v, cu_seqlens_q, cu_seqlens_k)
    outputs = {"out": out, "lse": lse}
    require_outputs(outputs, new_outputs(hollow(q), v.shape[2]))
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    call = _call(q, k, v, cu_seqlens_q, cu_seqlens_k, scores, max_seqlen_q, max_seqlen_k)
    hint = scores.hint(not torch.equal(on_host(cu_seqlens_q).long(), on_host(cu_seqlens_k).long()))
    return judge(call, outputs, tolerance, reference_flops, hint)


def _check(q: Tensor, k: Tensor, v: Tensor, ends_q: Tensor, ends_k: Tensor) -> None:
    for name, tensor in (("q", q), ("k", k), ("v", v)):
        require_axes(name, tensor, "tokens, heads, dim")
    require_shape("cu_seqlens_k", ends_k, batch_of("cu_seqlens_q", ends_q) + 1)


def _call(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    ends_q: Tensor,
    ends_k: Tensor,
    scores: Scores,
    longest_q: int | None,
    longest_k: int | None,
) -> Call:
    indices = {
        "cu_seqlens_q": ragged_ends("cu_seqlens_q", ends_q, q.shape[0], "max_seqlen_q", longest_q),
        "cu_seqlens_k": ragged_ends("cu_seqlens_k", ends_k, k.shape[0], "max_seqlen_k", longest_k),
    }
    inputs = {"q": q, "k": k, "v": v, **scores.tensors(q.shape[1])}
    return Call("prefill", inputs, scores.options(), indices)


def _new_outputs(
    q: Tensor, k: Tensor, v: Tensor, ends_q: Tensor, ends_k: Tensor, *options: object
) -> tuple[Tensor, Tensor]:
    _check(q, k, v, ends_q, ends_k)
    outputs = new_outputs(q, v.shape[2])
    return outputs["out"], outputs["lse"]


@operator("prefill", _new_outputs)
def _prefill(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    causal: bool = False,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    max_seqlen_q: int | None = None,
    max_seqlen_k: int | None = None,
) -> tuple[Tensor, Tensor]:
    out, lse = _new_outputs(q, k, v, cu_seqlens_q, cu_seqlens_k)
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    call = _call(q, k, v, cu_seqlens_q, cu_seqlens_k, scores, max_seqlen_q, max_seqlen_k)
    launch(call, {"out": out, "lse": lse})
    return out, lse
