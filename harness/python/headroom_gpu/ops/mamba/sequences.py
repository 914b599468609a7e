"""What the scan and its backward pass share: sequences, batched or end to end."""

from torch import Tensor

from headroom_gpu.ops.calls.call import Call, batch_of, even_ends, ragged_ends
from headroom_gpu.ops.mamba.layer import Layer, check_layer

__tracebackhide__ = True


def checked_batch(x: Tensor, B: Tensor, cu_seqlens: Tensor | None) -> int:
    check_layer(x, B, "batch, length" if cu_seqlens is None else "tokens")
    return x.shape[0] if cu_seqlens is None else batch_of("cu_seqlens", cu_seqlens)


def scan_call(
    layer: Layer, state: Tensor | None, cu_seqlens: Tensor | None, longest: int | None
) -> Call:
    x = layer.x
    if cu_seqlens is None:
        ends = even_ends(x.shape[0], x.shape[1], x.device)
    else:
        ends = ragged_ends("cu_seqlens", cu_seqlens, x.shape[0], "max_seqlen", longest)
    inputs = layer.inputs() | {"initial_state": state}
    return Call("ssd_scan", inputs, {"dt_softplus": layer.dt_softplus}, {"cu_seqlens": ends})
