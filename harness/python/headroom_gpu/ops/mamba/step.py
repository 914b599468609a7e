"""The op `ssm_step`: one token of Mamba-2 for each sequence."""

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import kernels_take, launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_axes
from headroom_gpu.ops.mamba.layer import Layer, check_layer, new_outputs

__tracebackhide__ = True


def ssm_step(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    state: Tensor,
    *,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    """Returns `(out, final_state)`. With `inplace`, the second is `state`, overwritten."""
    _check(x, B, state)
    arguments = (x, dt, A, B, C, state, D, z, dt_bias, dt_softplus)
    if not inplace:
        return _ssm_step(*arguments)
    if torch.is_grad_enabled() and any(
        isinstance(t, Tensor) and t.requires_grad for t in arguments
    ):
        out, final_state = _ssm_step(*arguments)  # autograd cannot follow the other operator
        return out, state.copy_(final_state)
    return _ssm_step_in_place(*arguments), state


@checks_arguments
def assert_ssm_step(
    out: Tensor,
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    state: Tensor,
    *,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
    final_state: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `ssm_step`. `state` is the one before the step."""
    _check(x, B, state)
    outputs = {"out": out, "final_state": final_state}
    require_outputs(outputs, new_outputs(hollow(x), B, x.shape[0]))
    call = _call(Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus), state)
    return judge(call, outputs, tolerance, reference_flops)


def _check(x: Tensor, B: Tensor, state: Tensor) -> None:
    check_layer(x, B, "batch")
    require_axes("state", state, "batch, heads, head_dim, state_dim")


def _call(layer: Layer, state: Tensor) -> Call:
    return Call("ssm_step", layer.inputs() | {"state": state}, {"dt_softplus": layer.dt_softplus})


def _new_outputs(
    x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, state: Tensor, *options: object
) -> tuple[Tensor, Tensor]:
    _check(x, B, state)
    outputs = new_outputs(x, B, x.shape[0])
    return outputs["out"], outputs["final_state"]


@operator("ssm_step", _new_outputs)
def _ssm_step(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    state: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
) -> tuple[Tensor, Tensor]:
    out, final_state = _new_outputs(x, dt, A, B, C, state)
    if x.shape[0] > 0:
        call = _call(Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus), state)
        launch(call, {"out": out, "final_state": final_state})
    return out, final_state


@operator("ssm_step_", lambda x, *others: x.new_empty(x.shape), mutates=["state"])
def _ssm_step_in_place(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    state: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    dt_softplus: bool = False,
) -> Tensor:
    _check(x, B, state)
    if x.shape[0] == 0 or not kernels_take(state) or 0 in state.stride():
        out, final_state = _ssm_step(x, dt, A, B, C, state, D, z, dt_bias, dt_softplus)
        state.copy_(final_state)
        return out
    out = x.new_empty(x.shape)
    launch(
        _call(Layer(x, dt, A, B, C, D, z, dt_bias, dt_softplus), state),
        {"out": out, "final_state": state},
    )
    return out
