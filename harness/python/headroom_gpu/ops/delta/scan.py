"""The op `delta_scan`: the gated delta rule over whole sequences."""

from dataclasses import replace

from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call, batch_of, even_ends, ragged_ends
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.delta.layer import Layer, check_layer, new_outputs

__tracebackhide__ = True


def delta_scan(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    *,
    scale: float | None = None,
    qk_l2norm: bool = True,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns `(out, final_state)`. q is [batch, length, key_heads, head_dim].

    With `cu_seqlens`, every tensor has [tokens] in place of [batch, length].
    """
    _checked_batch(q, v, cu_seqlens)
    return _delta_scan(q, k, v, g, beta, scale, qk_l2norm, initial_state, cu_seqlens)


@checks_arguments
def assert_delta_scan(
    out: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    *,
    scale: float | None = None,
    qk_l2norm: bool = True,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
    final_state: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `delta_scan`."""
    batch = _checked_batch(q, v, cu_seqlens)
    require_outputs({"out": out, "final_state": final_state}, new_outputs(hollow(q), v, batch))
    call = _call(Layer(q, k, v, g, beta, scale, qk_l2norm), initial_state, cu_seqlens)
    outputs = {"out": out.flatten(0, -3), "final_state": final_state}
    return judge(call, outputs, tolerance, reference_flops)


def _checked_batch(q: Tensor, v: Tensor, cu_seqlens: Tensor | None) -> int:
    check_layer(q, v, "batch, length" if cu_seqlens is None else "tokens")
    return q.shape[0] if cu_seqlens is None else batch_of("cu_seqlens", cu_seqlens)


def _call(layer: Layer, state: Tensor | None, cu_seqlens: Tensor | None) -> Call:
    q = layer.q
    if cu_seqlens is None:
        ends = even_ends(q.shape[0], q.shape[1], q.device)
    else:
        # The plan is the same for any lengths, so it assumes even ones, and they bound nothing.
        even = -(-q.shape[0] // batch_of("cu_seqlens", cu_seqlens))
        ends = replace(ragged_ends("cu_seqlens", cu_seqlens, q.shape[0], "", even), longest=None)
    inputs = layer.inputs() | {"initial_state": state}
    return Call("delta_scan", inputs, layer.options(), {"cu_seqlens": ends})


def _new_outputs(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    scale: float | None = None,
    qk_l2norm: bool = True,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    outputs = new_outputs(q, v, _checked_batch(q, v, cu_seqlens))
    return outputs["out"], outputs["final_state"]


@operator("delta_scan", _new_outputs)
def _delta_scan(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    scale: float | None = None,
    qk_l2norm: bool = True,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    out, final_state = _new_outputs(q, k, v, g, beta, cu_seqlens=cu_seqlens)
    if final_state.shape[0] > 0:
        call = _call(Layer(q, k, v, g, beta, scale, qk_l2norm), initial_state, cu_seqlens)
        launch(call, {"out": out.flatten(0, -3), "final_state": final_state})
    return out, final_state
