"""The op `ssd_scan`: Mamba-2 over whole sequences."""

from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call, batch_of, even_ends, ragged_ends
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.mamba.layer import Layer, check_layer, new_outputs

__tracebackhide__ = True


def ssd_scan(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    *,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
    max_seqlen: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns `(out, final_state)`. x is [batch, length, heads, head_dim].

    With `cu_seqlens`, every tensor has [tokens] in place of [batch, length].
    """
    _checked_batch(x, B, cu_seqlens)
    return _ssd_scan(
        x, dt, A, B, C, D, z, dt_bias, dt_softplus, initial_state, cu_seqlens, max_seqlen
    )


@checks_arguments
def assert_ssd_scan(
    out: Tensor,
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    *,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
    max_seqlen: int | None = None,
    final_state: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `ssd_scan`."""
    batch = _checked_batch(x, B, cu_seqlens)
    require_outputs({"out": out, "final_state": final_state}, new_outputs(hollow(x), B, batch))
    call = _call(
        Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus), initial_state, cu_seqlens, max_seqlen
    )
    outputs = {"out": out.flatten(0, -3), "final_state": final_state}
    return judge(call, outputs, tolerance, reference_flops)


def _checked_batch(x: Tensor, B: Tensor, cu_seqlens: Tensor | None) -> int:
    check_layer(x, B, "batch, length" if cu_seqlens is None else "tokens")
    return x.shape[0] if cu_seqlens is None else batch_of("cu_seqlens", cu_seqlens)


def _call(
    layer: Layer, state: Tensor | None, cu_seqlens: Tensor | None, longest: int | None
) -> Call:
    x = layer.x
    if cu_seqlens is None:
        ends = even_ends(x.shape[0], x.shape[1], x.device)
    else:
        ends = ragged_ends("cu_seqlens", cu_seqlens, x.shape[0], "max_seqlen", longest)
    inputs = layer.inputs() | {"initial_state": state}
    return Call("ssd_scan", inputs, {"dt_softplus": layer.dt_softplus}, {"cu_seqlens": ends})


def _new_outputs(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
    max_seqlen: int | None = None,
) -> tuple[Tensor, Tensor]:
    outputs = new_outputs(x, B, _checked_batch(x, B, cu_seqlens))
    return outputs["out"], outputs["final_state"]


@operator("ssd_scan", _new_outputs)
def _ssd_scan(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
    initial_state: Tensor | None = None,
    cu_seqlens: Tensor | None = None,
    max_seqlen: int | None = None,
) -> tuple[Tensor, Tensor]:
    out, final_state = _new_outputs(x, dt, A, B, C, cu_seqlens=cu_seqlens)
    if final_state.shape[0] > 0:
        call = _call(
            Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus), initial_state, cu_seqlens, max_seqlen
        )
        launch(call, {"out": out.flatten(0, -3), "final_state": final_state})
    return out, final_state
