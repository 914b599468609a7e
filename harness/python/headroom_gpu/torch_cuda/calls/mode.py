"""The mode that sees every call of PyTorch from Python.

PyTorch suspends it for the length of the call, so PyTorch's own code sees only CPU tensors.
"""

import sys
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from ..context import (
    CPU,
    CUDA,
    Args,
    Call,
    Function,
    Kwargs,
    is_passing,
    never_compiled,
    run_as,
    thread,
)
from ..operations import libraries
from ..tensors.memory import any_on_device, is_on_device
from . import attributes, autocast, factories, transfers
from .devices import names_cuda, parse

__tracebackhide__ = True


class CallMode(TorchFunctionMode):
    def __torch_function__(
        self, func: Function, types: Any, args: Args = (), kwargs: Kwargs | None = None
    ) -> Any:
        kwargs = kwargs or {}
        # Dynamo inlines this, and then compiler/tracing.py does its work.
        if torch.compiler.is_dynamo_compiling() or func in _UNCHANGED:
            return func(*args, **kwargs)
        if is_passing():
            return _while_tracing(func, args, kwargs)
        return _HANDLERS.get(func, _call)(func, args, kwargs)


never_compiled(CallMode.__torch_function__)


def _call(function: Function, args: Args, kwargs: Kwargs) -> Any:
    if isinstance(function, libraries.OPERATORS):
        if overload := libraries.overload_called(function, args, kwargs):
            return libraries.call(overload, args, kwargs)
    if "device" in kwargs or "generator" in kwargs or "pin_memory" in kwargs:
        return factories.make(function, args, kwargs)
    if torch.is_grad_enabled() and len(args) > 1:
        args = transfers.with_scalars_moved(args)
    call = Call((args, kwargs))
    if torch._C._is_any_autocast_enabled() and any_on_device(call.arguments):
        return run_as(call, autocast.run, (function, args, kwargs), {})
    return run_as(call, function, args, kwargs)


def _while_tracing(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """The tensors of a graph are fake CPU ones. A user's operator must find them on the device."""
    if thread.is_compiling or thread.in_graph:
        if isinstance(function, libraries.OPERATORS):
            if overload := libraries.overload_called(function, args, kwargs):
                return libraries.call(overload, args, kwargs)
        if names_cuda(kwargs.get("device")):
            kwargs = {**kwargs, "device": CPU}
        elif function is Tensor.to and len(args) > 1 and names_cuda(args[1]):
            args = (args[0], CPU, *args[2:])
        elif function == _getter("is_cuda"):
            return not sys._getframe(2).f_globals.get("__name__", "").startswith("torch.")
    return function(*args, **kwargs)


def _with_device_index(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """A bare index means the accelerator, of which a CPU build has none."""
    if args and type(args[0]) is int:
        args = (parse(args[0]), *args[1:])
    elif args and isinstance(args[0], Tensor) and is_on_device(args[0]):
        args = (CUDA, args[0].dtype, *args[1:])
    elif type(kwargs.get("device")) is int:
        kwargs = {**kwargs, "device": parse(kwargs["device"])}
    return function(*args, **kwargs)


def _attention(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """The CPU lacks some of the backends to which a caller may have limited it."""
    if torch.backends.cuda.math_sdp_enabled() or not any_on_device((args, kwargs)):  # type: ignore[no-untyped-call]
        return _call(function, args, kwargs)
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]):
        return _call(function, args, kwargs)


def _one_hot(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """The CPU's reads its input's range, for which a card does not wait."""
    given = {**dict(zip(("input", "num_classes"), args, strict=False)), **kwargs}
    tensor, classes = given["input"], given.get("num_classes", -1)
    if not (is_on_device(tensor) and tensor.dtype is torch.int64 and classes > 0):
        return _call(function, args, kwargs)
    return tensor.new_zeros(*tensor.shape, classes).scatter_(-1, tensor.unsqueeze(-1), 1)


def _getter(name: str) -> Any:
    return getattr(Tensor, name).__get__


_UNCHANGED = frozenset(
    [_getter(name) for name in "shape dtype ndim requires_grad grad grad_fn layout data".split()]
    + [Tensor.size, Tensor.stride, Tensor.dim, Tensor.numel, Tensor.element_size]
    + [Tensor.is_contiguous, Tensor.is_floating_point, Tensor.untyped_storage, Tensor.view]
)
_EMPTY = ("empty", "empty_like", "empty_strided", "empty_permuted")
_NEW_EMPTY = ("new_empty", "new_empty_strided")
_HANDLERS: dict[Any, Function] = {
    **dict.fromkeys(factories.TAKE_THE_DEFAULT, factories.make),
    **{getattr(torch, name): factories.empty for name in _EMPTY},
    **{getattr(Tensor, name): factories.empty for name in _NEW_EMPTY},
    **{getattr(torch.ops.aten, name): factories.empty for name in _EMPTY + _NEW_EMPTY},
    torch.ops.aten.empty.memory_format: factories.empty,
    **{getattr(torch.ops.aten, name).default: factories.empty for name in _EMPTY[1:] + _NEW_EMPTY},
    **dict.fromkeys(
        (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor), factories.from_data
    ),
    Tensor.new: factories.new,
    Tensor.resize_: factories.resize,
    Tensor.resize_as_: factories.resize,
    Tensor.to: transfers.to,
    Tensor.type_as: transfers.to,
    Tensor.cuda: transfers.cuda,
    Tensor.cpu: transfers.cpu,
    Tensor.type: transfers.legacy_type,
    Tensor.copy_: transfers.assign,
    Tensor.__setitem__: transfers.assign,
    Tensor.pin_memory: transfers.pin_memory,
    Tensor.is_pinned: transfers.is_pinned,
    _getter("device"): attributes.answer(CUDA),
    _getter("is_cuda"): attributes.answer(True),
    _getter("is_cpu"): attributes.answer(False),
    Tensor.get_device: attributes.answer(0),
    torch.get_device: attributes.answer(0),
    Tensor.record_stream: attributes.answer(None),  # no memory is ever reused
    Tensor.is_shared: attributes.answer(True),
    Tensor.data_ptr: attributes.data_ptr,
    Tensor.__repr__: attributes.text,
    Tensor.__format__: attributes.text,
    Tensor.tolist: attributes.tolist,
    Tensor.numpy: attributes.numpy,
    Tensor.__array__: attributes.numpy,
    Tensor.__dlpack__: attributes.export,
    torch.device: _with_device_index,
    torch._C._nn._parse_to: _with_device_index,
    torch.nn.functional.one_hot: _one_hot,
    torch.nn.functional.scaled_dot_product_attention: _attention,
}
