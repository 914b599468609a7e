"""The op `prefill`: attention over sequences that lie end to end."""

from typing import Any

from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.softmax.packing import check_ragged, lengths_differ, ragged_call
from headroom_gpu.ops.softmax.ragged_backward import BACKWARD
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
    deterministic: bool = False,
) -> Any:
    """`attention` for [tokens, heads, dim] tensors. Returns `out`, or `(out, lse)`.

    With lengths on a GPU, `max_seqlen_q` saves launching blocks that have nothing to do.
    """
    check_ragged(q, k, v, cu_seqlens_q, cu_seqlens_k)
    scores = (causal, scale, window, softcap, alibi_slopes, sinks)
    out, lse = _prefill(
        q, k, v, cu_seqlens_q, cu_seqlens_k, *scores, max_seqlen_q, max_seqlen_k, deterministic
    )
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
    check_ragged(q, k, v, cu_seqlens_q, cu_seqlens_k)
    outputs = {"out": out, "lse": lse}
    require_outputs(outputs, new_outputs(hollow(q), v.shape[2]))
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    call = ragged_call(q, k, v, cu_seqlens_q, cu_seqlens_k, scores, max_seqlen_q, max_seqlen_k)
    hint = scores.hint(lengths_differ(cu_seqlens_q, cu_seqlens_k))
    return judge(call, outputs, tolerance, reference_flops, hint)


def _new_outputs(
    q: Tensor, k: Tensor, v: Tensor, ends_q: Tensor, ends_k: Tensor, *options: object
) -> tuple[Tensor, Tensor]:
    check_ragged(q, k, v, ends_q, ends_k)
    outputs = new_outputs(q, v.shape[2])
    return outputs["out"], outputs["lse"]


@operator("prefill", _new_outputs, backward=BACKWARD)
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
    deterministic: bool = False,
) -> tuple[Tensor, Tensor]:
    out, lse = _new_outputs(q, k, v, cu_seqlens_q, cu_seqlens_k)
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    call = ragged_call(q, k, v, cu_seqlens_q, cu_seqlens_k, scores, max_seqlen_q, max_seqlen_k)
    launch(call, {"out": out, "lse": lse})
    return out, lse
