"""Calls that make a tensor on a given device."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._device import _device_constructors

from ..context import CPU, CUDA, ON_DEVICE, Args, Call, Function, Kwargs, Place, run_as, thread
from ..cuda import generators
from ..operations import ordering
from ..tensors import unwritten
from ..tensors.memory import any_on_device, is_on_device, memory_of, place_tensor
from . import transfers
from .devices import default_device, names_cuda, parse

__tracebackhide__ = True

TAKE_THE_DEFAULT = _device_constructors()


def _target(function: Function, kwargs: Kwargs) -> tuple[Place | None, Kwargs]:
    """Where the result was asked for, and the arguments that make it on the CPU."""
    device = kwargs.get("device")
    if device is None and function in TAKE_THE_DEFAULT:
        device = default_device()
    if names_cuda(device) or thread.in_graph:
        if kwargs.get("pin_memory"):
            raise RuntimeError("Only dense CPU tensors can be pinned")
        return Place.DEVICE, {**kwargs, "device": CPU}
    if kwargs.get("pin_memory"):
        return Place.PINNED, {**kwargs, "pin_memory": False}
    return Place.HOST if device is not None and parse(device).type == "cpu" else None, kwargs


def make(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """Any call that may have a `device`, `pin_memory` or `generator` argument."""
    target, kwargs = _target(function, kwargs)
    if (generator := kwargs.get("generator")) is not None and kwargs.get("device") != "meta":
        on_device = target is Place.DEVICE if target else any_on_device((args, kwargs))
        generators.require_match(generator, on_device)
    result = run_as(Call((args, kwargs), target), function, args, kwargs)
    if target in (Place.DEVICE, Place.PINNED) and isinstance(result, Tensor):
        if memory_of(result) is None:  # not every constructor runs an operator
            place_tensor(result, target)
    return result


def empty(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """Only Python's calls count: C++ code may fill what it allocates unseen."""
    result = make(function, args, kwargs)
    with torch._C.DisableTorchFunction():
        is_real = type(result) is Tensor and result.is_cpu and result.layout is torch.strided
        if is_real and kwargs.get("out") is None and torch._C._has_storage(result):
            name = function.__name__.partition(".")[0]
            memory = memory_of(result) or place_tensor(result, Place.HOST)
            maker = name if name.startswith("new") else f"torch.{name}"
            unwritten.begin_unwritten(memory, result.untyped_storage(), result.dtype, maker)
    return result


def resize(function: Function, args: Args, kwargs: Kwargs) -> Any:
    memory = memory_of(args[0])
    if memory is None or memory.place not in ON_DEVICE:
        return function(*args, **kwargs)
    storage = args[0].untyped_storage()
    before = storage.nbytes()
    result = function(*args, **kwargs)
    unwritten.begin_unwritten(memory, storage, result.dtype, "resize_", before)
    return result


def from_data(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """`torch.tensor`, `as_tensor`, `asarray` and `new_tensor`, whose operators no mode sees."""
    is_method = function is Tensor.new_tensor
    if is_method and kwargs.get("device") is None and is_on_device(args[0]):
        kwargs = {**kwargs, "device": CUDA}
    target, kwargs = _target(function, kwargs)
    data = args[is_method] if len(args) > is_method else kwargs.get("data", kwargs.get("obj"))
    if isinstance(data, Tensor) and (target is Place.DEVICE or is_on_device(data)):
        device = CUDA if target is Place.DEVICE else kwargs.get("device")
        device = device or (args[0].device if is_method else CUDA)
        dtype = kwargs.get("dtype") or (args[0] if is_method else data).dtype
        if function is torch.tensor or is_method:
            copy = transfers.move(data.detach(), device, dtype=dtype, copy=True)
            return copy.requires_grad_(kwargs.get("requires_grad", False))
        moved = transfers.move(data, device, dtype=dtype, copy=bool(kwargs.get("copy")))
        return moved.requires_grad_() if kwargs.get("requires_grad") else moved
    if isinstance(data, (list, tuple)):
        _read_elements(data)
    result = run_as(Call(), function, args, kwargs)
    if target is Place.DEVICE and not result.untyped_storage().resizable():
        return transfers.move(result, CUDA)  # it shares an array's memory
    if target in (Place.DEVICE, Place.PINNED):
        place_tensor(result, target)
    if target is Place.DEVICE and result.numel():
        ordering.synchronize(ordering.current_stream())
    return result


def _read_elements(data: list[Any] | tuple[Any, ...]) -> None:
    for item in data:
        if isinstance(item, Tensor) and memory_of(item) is not None and item.numel() == 1:
            item.item()  # which checks it, and waits for the stream
        elif isinstance(item, (list, tuple)):
            _read_elements(item)


def new(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """`Tensor.new`, which takes sizes, data, or something to share."""
    if not is_on_device(args[0]):
        return function(*args, **kwargs)
    result = function(*args, **{k: v for k, v in kwargs.items() if k != "device"})
    if memory_of(result) is None or not isinstance(args[-1], (Tensor, torch.UntypedStorage)):
        memory = place_tensor(result, Place.DEVICE)
        if isinstance(args[-1], (int, torch.Size)):
            unwritten.begin_unwritten(memory, result.untyped_storage(), result.dtype, "new")
    return result
