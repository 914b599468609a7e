"""The gradients of `attention`, by the op `prefill_backward`."""

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.judge import judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.softmax.folding import (
    batch_as_heads,
    batch_as_tokens,
    batched_call,
    check_batched,
    has_heads_inside,
)
from headroom_gpu.ops.softmax.gradients import (
    Gradients,
    backward_by,
    backward_call,
    check_dout,
    checked_dsinks,
    new_dsinks,
)
from headroom_gpu.ops.softmax.scores import Scores

__tracebackhide__ = True


@checks_arguments
def assert_attention_backward(
    dq: Tensor,
    dk: Tensor,
    dv: Tensor,
    dout: Tensor,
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
    dsinks: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the gradients of `(attention(q, k, v) * dout).sum()`."""
    check_batched(q, k, v)
    check_dout(dout, q, v)
    given = {"dq": dq, "dk": dk, "dv": dv}
    require_outputs(given, {"dq": q, "dk": k, "dv": v})
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    forward = batched_call(q, k, v, scores, batch_as_tokens)
    call = backward_call(forward, {"dout": batch_as_tokens(dout)})
    folded = {name: batch_as_tokens(each) for name, each in given.items()}
    outputs = {**folded, "dsinks": checked_dsinks(dsinks, q, sinks)}
    return judge(call, outputs, tolerance, reference_flops, scores.hint(q.shape[2] != k.shape[2]))


def _new_gradients(
    dout: Tensor,
    out: Tensor,
    lse: Tensor,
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
) -> Gradients:
    """Laid out so that they fold as q does, with no copy."""
    check_batched(q, k, v)
    check_dout(dout, q, v)
    order = (0, 2, 1, 3) if has_heads_inside(q) else (0, 1, 2, 3)
    dq, dk, dv = (
        torch.empty_permuted(x.shape, order, dtype=q.dtype, device=q.device) for x in (q, k, v)
    )
    return dq, dk, dv, new_dsinks(q, sinks)


@operator("attention_backward", _new_gradients)
def _attention_backward(
    dout: Tensor,
    out: Tensor,
    lse: Tensor,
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
) -> Gradients:
    dq, dk, dv, dsinks = _new_gradients(dout, out, lse, q, k, v, sinks=sinks)
    if q.shape[0] == 0:
        return dq, dk, dv, dsinks
    fold = batch_as_tokens if has_heads_inside(q) else batch_as_heads
    forward = batched_call(
        q, k, v, Scores(causal, scale, window, softcap, alibi_slopes, sinks), fold
    )
    call = backward_call(
        forward, {"dout": fold(dout), "out": fold(out), "lse": fold(lse)}, deterministic
    )
    outputs = {"dq": fold(dq), "dk": fold(dk), "dv": fold(dv)}
    if sinks is not None:  # where the batch has become heads, each sequence has its own
        outputs["dsinks"] = dsinks.new_empty(outputs["dq"].shape[1])
    launch(call, outputs)
    return dq, dk, dv, dsinks if sinks is None else outputs["dsinks"].view(-1, q.shape[1]).sum(0)


BACKWARD = backward_by(_attention_backward)
