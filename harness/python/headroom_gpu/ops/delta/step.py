"""The op `delta_step`: one token of the gated delta rule for each sequence."""

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import kernels_take, launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_axes
from headroom_gpu.ops.delta.layer import Layer, check_layer, new_outputs

__tracebackhide__ = True


def delta_step(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    state: Tensor,
    *,
    scale: float | None = None,
    qk_l2norm: bool = True,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    """Returns `(out, final_state)`. With `inplace`, the second is `state`, overwritten."""
    _check(q, v, state)
    arguments = (q, k, v, g, beta, state, scale, qk_l2norm)
    if not inplace:
        return _delta_step(*arguments)
    if torch.is_grad_enabled() and any(
        isinstance(t, Tensor) and t.requires_grad for t in arguments
    ):
        out, final_state = _delta_step(*arguments)  # autograd cannot follow the other operator
        return out, state.copy_(final_state)
    return _delta_step_in_place(*arguments), state


@checks_arguments
def assert_delta_step(
    out: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    state: Tensor,
    *,
    scale: float | None = None,
    qk_l2norm: bool = True,
    final_state: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `delta_step`. `state` is the one before the step."""
    _check(q, v, state)
    outputs = {"out": out, "final_state": final_state}
    require_outputs(outputs, new_outputs(hollow(q), v, q.shape[0]))
    call = _call(Layer(q, k, v, g, beta, scale, qk_l2norm), state)
    return judge(call, outputs, tolerance, reference_flops)


def _check(q: Tensor, v: Tensor, state: Tensor) -> None:
    check_layer(q, v, "batch")
    require_axes("state", state, "batch, heads, head_dim, v_dim")


def _call(layer: Layer, state: Tensor) -> Call:
    return Call("delta_step", layer.inputs() | {"state": state}, layer.options())


def _new_outputs(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor, *options: object
) -> tuple[Tensor, Tensor]:
    _check(q, v, state)
    outputs = new_outputs(q, v, q.shape[0])
    return outputs["out"], outputs["final_state"]


@operator("delta_step", _new_outputs)
def _delta_step(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    state: Tensor,
    scale: float | None = None,
    qk_l2norm: bool = True,
) -> tuple[Tensor, Tensor]:
    out, final_state = _new_outputs(q, k, v, g, beta, state)
    if q.shape[0] > 0:
        call = _call(Layer(q, k, v, g, beta, scale, qk_l2norm), state)
        launch(call, {"out": out, "final_state": final_state})
    return out, final_state


@operator("delta_step_", lambda q, k, v, *others: q.new_empty(v.shape), mutates=["state"])
def _delta_step_in_place(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    state: Tensor,
    scale: float | None = None,
    qk_l2norm: bool = True,
) -> Tensor:
    _check(q, v, state)
    if q.shape[0] == 0 or not kernels_take(state) or 0 in state.stride():
        out, final_state = _delta_step(q, k, v, g, beta, state, scale, qk_l2norm)
        state.copy_(final_state)
        return out
    out = q.new_empty(v.shape)
    call = _call(Layer(q, k, v, g, beta, scale, qk_l2norm), state)
    launch(call, {"out": out, "final_state": state})
    return out
