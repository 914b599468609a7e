"""The op `ssd_backward`: the gradients of `ssd_scan`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.autograd import Backward
from headroom_gpu.ops.calls.call import Call
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_shape
from headroom_gpu.ops.mamba.layer import Layer
from headroom_gpu.ops.mamba.sequences import checked_batch, scan_call

__tracebackhide__ = True

_PER_TOKEN = ("x", "dt", "B", "C", "z")


@checks_arguments
def assert_ssd_backward(
    dx: Tensor,
    ddt: Tensor,
    dA: Tensor,
    dB: Tensor,
    dC: Tensor,
    dout: Tensor,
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
    dfinal_state: Tensor | None = None,
    dD: Tensor | None = None,
    dz: Tensor | None = None,
    ddt_bias: Tensor | None = None,
    dinitial_state: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the gradients of `ssd_scan`. It judges those that are given."""
    checked_batch(x, B, cu_seqlens)
    layer = Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus)
    call = _call(scan_call(layer, initial_state, cu_seqlens, max_seqlen), x, dout, dfinal_state)
    given = {"x": dx, "dt": ddt, "A": dA, "B": dB, "C": dC, "D": dD, "z": dz}
    given |= {"dt_bias": ddt_bias, "initial_state": dinitial_state}
    gradients = {name: each for name, each in given.items() if each is not None}
    right = _empty_gradients(hollow(x), _inputs(layer, initial_state))
    for name, gradient in gradients.items():
        if name not in right:
            raise ValueError(f"d{name} is given, but {name} is not")
        require_outputs({f"d{name}": gradient}, {f"d{name}": right[name]})
    return judge(call, _as_outputs(gradients, x), tolerance, reference_flops)


def _inputs(layer: Layer, initial_state: Tensor | None) -> dict[str, Tensor]:
    """Those that are present, in the order of the scan's arguments."""
    named = layer._asdict() | {"initial_state": initial_state}
    return {name: each for name, each in named.items() if isinstance(each, Tensor)}


def _empty_gradients(x: Tensor, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: x.new_empty(each.shape, dtype=x.dtype if name in _PER_TOKEN else torch.float32)
        for name, each in inputs.items()
    }


def _as_outputs(gradients: Mapping[str, Tensor], x: Tensor) -> dict[str, Tensor]:
    """By the op's names, with one axis for all the tokens."""
    return {
        f"d{name}": each.flatten(0, x.dim() - 3) if name in _PER_TOKEN else each
        for name, each in gradients.items()
    }


def _call(forward: Call, x: Tensor, dout: Tensor, dfinal_state: Tensor | None) -> Call:
    require_shape("dout", dout, *x.shape)
    more = {"dout": dout.flatten(0, -3), "dfinal_state": dfinal_state}
    return replace(forward, op="ssd_backward", inputs={**forward.inputs, **more})


def _new_gradients(
    dout: Tensor,
    dfinal_state: Tensor | None,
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
) -> list[Tensor]:
    checked_batch(x, B, cu_seqlens)
    layer = Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus)
    return list(_empty_gradients(x, _inputs(layer, initial_state)).values())


@operator("ssd_backward", _new_gradients)
def _ssd_backward(
    dout: Tensor,
    dfinal_state: Tensor | None,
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
) -> list[Tensor]:
    """One gradient for each of the scan's tensors that is present."""
    layer = Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus)
    gradients = _empty_gradients(x, _inputs(layer, initial_state))
    if checked_batch(x, B, cu_seqlens) == 0:
        return [each.zero_() for each in gradients.values()]
    forward = scan_call(layer, initial_state, cu_seqlens, max_seqlen)
    launch(_call(forward, x, dout, dfinal_state), _as_outputs(gradients, x))
    return list(gradients.values())


def _gradients(
    dout: Tensor | None, dfinal_state: Tensor | None, **arguments: Any
) -> dict[str, Tensor]:
    layer = Layer(*(arguments[name] for name in Layer._fields))
    if dout is None:
        dout = torch.zeros_like(layer.x)
    results = _ssd_backward(dout, dfinal_state, **arguments)
    return dict(zip(_inputs(layer, arguments["initial_state"]), results, strict=True))


BACKWARD = Backward(_gradients, outputs=("out", "final_state"))
