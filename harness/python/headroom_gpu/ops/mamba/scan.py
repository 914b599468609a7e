"""The op `ssd_scan`: Mamba-2 over whole sequences."""

from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.mamba.layer import Layer, new_outputs
from headroom_gpu.ops.mamba.scan_backward import BACKWARD
from headroom_gpu.ops.mamba.sequences import checked_batch, scan_call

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
    checked_batch(x, B, cu_seqlens)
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
    batch = checked_batch(x, B, cu_seqlens)
    require_outputs({"out": out, "final_state": final_state}, new_outputs(hollow(x), B, batch))
    call = scan_call(
        Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus), initial_state, cu_seqlens, max_seqlen
    )
    outputs = {"out": out.flatten(0, -3), "final_state": final_state}
    return judge(call, outputs, tolerance, reference_flops)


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
    outputs = new_outputs(x, B, checked_batch(x, B, cu_seqlens))
    return outputs["out"], outputs["final_state"]


@operator("ssd_scan", _new_outputs, backward=BACKWARD)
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
        call = scan_call(
            Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus), initial_state, cu_seqlens, max_seqlen
        )
        launch(call, {"out": out.flatten(0, -3), "final_state": final_state})
    return out, final_state
