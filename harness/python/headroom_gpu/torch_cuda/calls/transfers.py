"""Copies between the host and the device, and their gradients' way back."""

from typing import Any

import torch
from torch import Tensor

from ..context import CPU, CUDA, Args, Call, Function, Kwargs, Place, run_as, thread
from ..tensors.memory import is_on_device, memory_of
from .devices import is_device, names_cuda, parse

__tracebackhide__ = True

_LEGACY_PREFIX = "torch.cuda."


def move(tensor: Tensor, device: Any, **options: Any) -> Tensor:
    """`Tensor.to`, with its other arguments by name."""
    to_device, from_device = thread.in_graph or names_cuda(device), is_on_device(tensor)
    if not to_device and parse(device).type != "cpu":
        return tensor.to(device=device, **options)
    if to_device == from_device:
        result: Tensor = run_as(Call(tensor), tensor.to, (), {"device": CPU, **options})
        return result
    target = (
        Place.DEVICE if to_device else Place.PINNED if options.get("non_blocking") else Place.HOST
    )
    copy: Tensor = run_as(Call((), target), tensor.to, (), {**options, "device": CPU, "copy": True})
    _return_gradient(copy, from_device)
    return copy


def _return_gradient(result: Tensor, to_device: bool) -> None:
    """Autograd sees two CPU tensors, and would leave the gradient where it is."""

    def hook(gradients: tuple[Tensor | None, ...], _: object) -> Any:
        (gradient,) = gradients
        if gradient is None:
            return None
        with torch._C.DisableTorchFunction():
            moved = move(gradient, CUDA if to_device else CPU)
        if to_device:  # what the rest of this backward pass makes from nothing goes there too
            thread.call.arguments = moved
        return (moved,)

    if result.grad_fn is not None:
        result.grad_fn.register_hook(hook)


def to(function: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor, *rest = args
    options = dict(kwargs)
    other = options.pop("tensor", options.pop("other", None))
    if rest and isinstance(rest[0], Tensor):
        other = rest.pop(0)
    names: tuple[str, ...] = ("non_blocking", "copy")
    if other is not None:
        options.update(device=CUDA if is_on_device(other) else other.device, dtype=other.dtype)
    elif rest and (rest[0] is None or is_device(rest[0])):
        names = ("device", "dtype", *names)
    else:
        names = ("dtype", *names)
    options.update(zip(names, rest, strict=False))
    device = options.pop("device", None)
    if device is None:
        return run_as(Call(tensor), tensor.to, (), options) if options else tensor
    return move(tensor, device, **options)


def cuda(function: Function, args: Args, kwargs: Kwargs) -> Any:
    options = {**dict(zip(("device", "non_blocking"), args[1:], strict=False)), **kwargs}
    device = options.pop("device", None)
    if device is not None and not names_cuda(device):
        raise RuntimeError("Invalid device, must be cuda device")
    return move(args[0], CUDA, **options)


def cpu(function: Function, args: Args, kwargs: Kwargs) -> Any:
    return move(args[0], CPU, **kwargs)


def legacy_type(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """`Tensor.type`, with names such as `torch.cuda.FloatTensor`."""
    tensor = args[0]
    wanted = args[1] if len(args) > 1 else kwargs.get("dtype")
    if wanted is None:
        name = function(tensor)
        return name.replace("torch.", _LEGACY_PREFIX) if is_on_device(tensor) else name
    if isinstance(wanted, torch.dtype):
        return tensor.to(wanted)
    if wanted is Tensor:
        return move(tensor, CPU, dtype=torch.get_default_dtype())
    name = wanted if isinstance(wanted, str) else f"{wanted.__module__}.{wanted.__name__}"
    dtype = torch.empty(0, device=CPU).type(name.replace(_LEGACY_PREFIX, "torch.")).dtype
    return move(tensor, CUDA if name.startswith(_LEGACY_PREFIX) else CPU, dtype=dtype)


def assign(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """`copy_` and `__setitem__`. A source with a gradient is moved first, so that it gets it."""
    position = 2 if function is Tensor.__setitem__ else 1
    source = args[position] if len(args) > position else None
    if isinstance(source, Tensor) and source.requires_grad and torch.is_grad_enabled():
        if (on_device := is_on_device(args[0])) != is_on_device(source):
            moved = move(source, CUDA if on_device else args[0].device)
            args = (*args[:position], moved, *args[position + 1 :])
    return run_as(Call(args[0]), function, args, kwargs)


def is_pinned(function: Function, args: Args, kwargs: Kwargs) -> bool:
    memory = memory_of(args[0])
    return memory is not None and memory.place is Place.PINNED


def pin_memory(function: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor = args[0]
    if is_on_device(tensor):
        raise RuntimeError("cannot pin a cuda tensor; only dense CPU tensors can be pinned")
    if is_pinned(function, args, kwargs):
        return tensor
    return run_as(Call((), Place.PINNED), tensor.clone, (), {})


def _is_scalar(tensor: Tensor) -> bool:
    with torch._C.DisableTorchFunction():  # a lazy module's parameter would raise
        return tensor.dim() == 0


def with_scalars_moved(args: Args) -> Args:
    """A host scalar may meet device tensors, and its gradient must still come back to the host."""
    for position, value in enumerate(args):
        if isinstance(value, Tensor) and value.requires_grad and _is_scalar(value):
            if not is_on_device(value) and any(
                isinstance(v, Tensor) and is_on_device(v) for v in args
            ):
                return (*args[:position], move(value, CUDA), *args[position + 1 :])
    return args
