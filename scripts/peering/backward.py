"""A peer's backward pass, by autograd. Its forward pass runs once, outside the timed call."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

import headroom_gpu as hr
from peering.libraries import Call
from peering.problems import Case


def prepare_backward(
    forward: Callable[[Case], Call], case: Case, targets: Mapping[str, torch.Tensor]
) -> hr.Prepared:
    """`targets` has the gradient `dx` of each input `x` that needs one."""
    leaves = {name[1:]: case[name[1:]].detach().requires_grad_() for name in targets}
    with torch.enable_grad():
        call = forward(case | leaves)
        out = call.output(call.run())
    dout = case["dout"].reshape(out.shape)

    def run() -> Any:
        return torch.autograd.grad(out, list(leaves.values()), dout, retain_graph=True)

    def finish(gradients: Any) -> dict[str, torch.Tensor]:
        named = zip(targets, gradients, strict=True)
        return {name: each.to(targets[name].device) for name, each in named}

    return hr.Prepared(run, finish)
