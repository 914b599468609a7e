"""The op `prefill_backward`: the gradients of `prefill`."""

from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.judge import judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.softmax.gradients import (
    Gradients,
    backward_by,
    backward_call,
    check_dout,
    checked_dsinks,
    new_dsinks,
)
from headroom_gpu.ops.softmax.packing import check_ragged, lengths_differ, ragged_call
from headroom_gpu.ops.softmax.scores import Scores

__tracebackhide__ = True


@checks_arguments
def assert_prefill_backward(
    dq: Tensor,
    dk: Tensor,
    dv: Tensor,
    dout: Tensor,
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
    dsinks: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention_backward` for the gradients of `prefill`."""
    check_ragged(q, k, v, cu_seqlens_q, cu_seqlens_k)
    check_dout(dout, q, v)
    outputs = {"dq": dq, "dk": dk, "dv": dv}
    require_outputs(outputs, {"dq": q, "dk": k, "dv": v})
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    forward = ragged_call(q, k, v, cu_seqlens_q, cu_seqlens_k, scores, max_seqlen_q, max_seqlen_k)
    return judge(
        backward_call(forward, {"dout": dout}),
        {**outputs, "dsinks": checked_dsinks(dsinks, q, sinks)},
        tolerance,
        reference_flops,
        scores.hint(lengths_differ(cu_seqlens_q, cu_seqlens_k)),
    )


def _new_gradients(
    dout: Tensor,
    out: Tensor,
    lse: Tensor,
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
) -> Gradients:
    check_ragged(q, k, v, cu_seqlens_q, cu_seqlens_k)
    check_dout(dout, q, v)
    return q.new_empty(q.shape), q.new_empty(k.shape), q.new_empty(v.shape), new_dsinks(q, sinks)


@operator("prefill_backward", _new_gradients)
def _prefill_backward(
    dout: Tensor,
    out: Tensor,
    lse: Tensor,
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
) -> Gradients:
    dq, dk, dv, dsinks = _new_gradients(
        dout, out, lse, q, k, v, cu_seqlens_q, cu_seqlens_k, sinks=sinks
    )
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    forward = ragged_call(q, k, v, cu_seqlens_q, cu_seqlens_k, scores, max_seqlen_q, max_seqlen_k)
    outputs = {"dq": dq, "dk": dk, "dv": dv} | ({} if sinks is None else {"dsinks": dsinks})
    launch(backward_call(forward, {"dout": dout, "out": out, "lse": lse}, deterministic), outputs)
    return dq, dk, dv, dsinks


BACKWARD = backward_by(_prefill_backward)
