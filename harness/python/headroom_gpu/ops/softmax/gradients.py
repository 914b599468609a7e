"""What the backward passes of `attention` and `prefill` share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from headroom_gpu.ops.calls.autograd import Backward
from headroom_gpu.ops.calls.call import Call
from headroom_gpu.ops.calls.judge import hollow, require_outputs
from headroom_gpu.ops.calls.tensors import require_shape

__tracebackhide__ = True

Gradients = tuple[Tensor, Tensor, Tensor, Tensor]  # dq, dk, dv, and dsinks or an empty tensor

_NARROWEST = 8  # the least v_dim that kernels take


def backward_call(forward: Call, more: Mapping[str, Tensor], deterministic: bool = False) -> Call:
    """`more` has dout, and perhaps out and lse."""
    wanted = deterministic or torch.are_deterministic_algorithms_enabled()
    return replace(
        forward,
        op="prefill_backward",
        inputs={**forward.inputs, **more},
        options={**forward.options, "deterministic": wanted},
    )


def check_dout(dout: Tensor, q: Tensor, v: Tensor) -> None:
    require_shape("dout", dout, *q.shape[:-1], v.shape[-1])


def new_dsinks(q: Tensor, sinks: Tensor | None) -> Tensor:
    return q.new_zeros(0 if sinks is None else q.shape[1], dtype=torch.float32)


def checked_dsinks(dsinks: Tensor | None, q: Tensor, sinks: Tensor | None) -> Tensor | None:
    """As float32. The tolerance allows for rounding to q's type."""
    if dsinks is None:
        return None
    if sinks is None:
        raise ValueError("dsinks is given, but sinks is not")
    dtype = q.dtype if dsinks.dtype == q.dtype else torch.float32
    require_outputs({"dsinks": dsinks}, {"dsinks": hollow(q).new_empty(q.shape[1], dtype=dtype)})
    return dsinks.float()


def backward_by(kernels: Callable[..., Gradients]) -> Backward:
    """`kernels` takes dout, out and lse, and then the forward operator's arguments."""

    def gradients(
        dout: Tensor | None, dlse: Tensor | None, out: Tensor, lse: Tensor, **arguments: Any
    ) -> dict[str, Tensor]:
        found = {}
        if dout is not None:
            results = kernels(dout, out, lse, **arguments)
            found = dict(zip(("q", "k", "v", "sinks"), results, strict=True))
        if dlse is not None:
            for name, more in _through_lse(kernels, dlse, lse, arguments).items():
                found[name] = found[name] + more if name in found else more
        return found

    return Backward(gradients, outputs=("out", "lse"), saved=("out", "lse"))


def _through_lse(
    kernels: Callable[..., Gradients], dlse: Tensor, lse: Tensor, arguments: dict[str, Any]
) -> dict[str, Tensor]:
    """Here ds is p * dlse, which the kernels compute from values of 1, an `out` of 0, and a `dout`
    whose channels add up to dlse."""
    v, sinks = arguments["v"], arguments["sinks"]
    high = dlse.to(v.dtype)
    halves = torch.stack([high, (dlse - high).to(v.dtype)], -1)
    dout = torch.nn.functional.pad(halves, (0, _NARROWEST - 2))
    ones = v.new_ones((*v.shape[:-1], _NARROWEST))
    dq, dk, _, _ = kernels(dout, torch.zeros_like(dout), lse, **(arguments | {"v": ones}))
    found = {"q": dq, "k": dk, "v": torch.zeros_like(v)}
    if sinks is not None:
        # An lse of minus infinity comes only with such a sink, whose weight is 0.
        weights = (sinks - lse.movedim(1, -1)).exp().nan_to_num(0)
        found["sinks"] = (weights * dlse.movedim(1, -1)).flatten(0, -2).sum(0)
    return found
