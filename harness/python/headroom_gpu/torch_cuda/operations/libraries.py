"""Operators that a project registers from Python, with `torch.library`."""

from typing import Any

import torch
from torch._C import DispatchKey

from ..context import Args, Call, Function, Kwargs, in_users_kernel, run_as, seeing_calls
from ..tensors.memory import any_on_device

__tracebackhide__ = True

OPERATORS = (torch._ops.OpOverload, torch._ops.OpOverloadPacket)
_ANY_DEVICE = ("CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional", "")
_ABOVE_DEVICES = ("CompositeImplicitAutograd", "Autograd", "AutogradCUDA")


def _has_python_kernel(overload: Any, *keys: str) -> bool:
    prefix = overload.name().replace("::", "/")
    return any(f"{prefix}/{key}" in torch.library._impls for key in keys)


def is_from_python(overload: Any) -> bool:
    return overload.namespace not in ("aten", "prims") and _has_python_kernel(
        overload, "CUDA", "CPU", *_ANY_DEVICE, *_ABOVE_DEVICES
    )


def overload_called(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """The overload that a call of `torch.ops.*` reaches, if its kernels are in Python."""
    if isinstance(function, torch._ops.OpOverloadPacket):
        names = function.overloads()  # type: ignore[no-untyped-call]
        if not any(is_from_python(getattr(function, name)) for name in names):
            return None
        name = torch._C._jit_resolve_packet(function._qualified_op_name, *args, **kwargs)
        function = getattr(function, name)
    return function if is_from_python(function) else None


def call(overload: Any, args: Args, kwargs: Kwargs) -> Any:
    """Enters the dispatcher so that the autograd kernel, too, sees the device."""
    boxed = torch._C._dispatch_call_boxed
    with seeing_calls():
        return run_as(Call(), boxed, (overload._handle, *args), kwargs)


def device_kernel(overload: Any, args: Args, kwargs: Kwargs) -> Function | None:
    """The Python kernel that a card would run. The operators within it are followed in turn."""
    values = (*args, *kwargs.values())
    on_device = any_on_device(values) or any(
        isinstance(value, torch.device) and value.type == "cuda" for value in values
    )
    key = DispatchKey.CUDA if on_device else DispatchKey.CPU
    if not _has_python_kernel(overload, key.name, "CompositeImplicitAutograd", *_ANY_DEVICE):
        has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key(overload.name(), key)
        if has_kernel or not on_device:
            return None  # it is in C++, and only the CPU's can run
        raise NotImplementedError(
            f"Could not run '{overload.name()}' with arguments from the 'CUDA' backend."
        )

    def kernel() -> Any:
        with in_users_kernel():
            keys = torch._C.DispatchKeySet(key)
            return run_as(Call(), overload.redispatch, (keys, *args), kwargs)

    return kernel
