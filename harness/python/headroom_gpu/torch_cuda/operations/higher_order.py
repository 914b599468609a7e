"""Operators that take functions, such as `torch.cond`. Those within are followed in turn."""

import sys
from typing import Any

import torch

from ..context import Args, Function, Kwargs, Shared, seeing_calls, seeing_operators
from ..patches import Patches

__tracebackhide__ = True


def run(operator: Any, args: Args, kwargs: Kwargs) -> Any:
    with seeing_operators(), torch._C._EnableTorchFunction(), seeing_calls():
        return operator.dispatch(torch._C.DispatchKey.CPU, *args, **kwargs)


def _other_mode(original: Function) -> Any:
    mode = original()
    return None if mode is Shared.dispatch_mode else mode


def install(patches: Patches) -> None:
    """Their kernels assert that they run under no mode."""
    for name, module in list(sys.modules.items()):
        if name.startswith("torch._higher_order_ops.") and "_get_current_dispatch_mode" in vars(
            module
        ):
            patches.wrap(module, "_get_current_dispatch_mode", _other_mode)
