"""What a tensor says of its device, and the ways in which its values leave PyTorch."""

from typing import Any

import torch
from torch import Tensor

from ...unknown import Unknown
from ..context import CPU, CUDA, Args, Function, Kwargs, Place, plain, refuse, seeing_calls, thread
from ..operations import ordering
from ..tensors import unwritten
from ..tensors.addresses import address_of
from ..tensors.memory import is_on_device, memory_of
from . import transfers

__tracebackhide__ = True


def answer(value: object) -> Function:
    """A handler that gives `value` for device tensors."""

    def handler(function: Function, args: Args, kwargs: Kwargs) -> Any:
        is_seen = is_on_device(args[0]) and not thread.in_graph
        return value if is_seen else function(*args, **kwargs)

    return handler


def data_ptr(function: Function, args: Args, kwargs: Kwargs) -> Any:
    if is_on_device(args[0]):
        return address_of(args[0]) if args[0].numel() else 0
    return function(*args, **kwargs)


def text(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """Printing is for debugging, so it shows unwritten elements and orders no streams."""
    tensor = args[0]
    if function is Tensor.__format__ and tensor.dim() == 0:
        with plain():
            return function(*args, **kwargs)
    if function is Tensor.__format__:
        with seeing_calls():
            return object.__format__(*args)
    with seeing_calls(), torch._C.DisableTorchFunctionSubclass():
        return torch._tensor_str._str(*args, **kwargs)  # type: ignore[no-untyped-call]


def _release(tensor: Tensor, reader: str) -> Tensor | None:
    """For a host tensor whose values leave PyTorch. It poisons the unwritten elements, and gives
    their mask if there are any."""
    with plain():
        memory = memory_of(tensor)
        if memory is not None and memory.place is Place.PINNED:
            ordering.declare_on_host(reader, [ordering.Use(memory, tensor, False)])
        if not unwritten.has_unwritten(memory, tensor):
            return None
        if tensor.dtype is torch.bool or tensor.numel() == 1:  # no poison; no padding
            unwritten.require_written(tensor, reader)
        mask = unwritten.mask_of(tensor)
        unwritten.poison(tensor, mask)
        if memory is not None:  # from here on it may be written unseen
            unwritten.mark_written(memory, tensor)
            memory.poisoned = True
        return mask


def _with_unknowns(values: Any, mask: Any, unknown: Unknown) -> Any:
    if not isinstance(values, list):
        return unknown + 0 if mask else values  # a list takes the same object to be equal
    return [_with_unknowns(*pair, unknown) for pair in zip(values, mask, strict=True)]


def tolist(function: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor = args[0]
    if memory_of(tensor) is not None and torch._C._len_torch_dispatch_stack():  # not in `text`
        tensor = transfers.move(tensor.detach(), CPU, copy=True)
        if (mask := _release(tensor, "tolist")) is not None:
            unknown = Unknown(unwritten.fault_on_use(tensor, "tolist"))
            return _with_unknowns(function(tensor), function(mask), unknown)
    return function(tensor)


def numpy(function: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor = args[0]
    if is_on_device(tensor):
        if not kwargs.get("force"):
            raise TypeError(
                f"can't convert {CUDA} device type tensor to numpy. "
                "Use Tensor.cpu() to copy the tensor to host memory first."
            )
        tensor = transfers.move(tensor.detach(), CPU)
    if function is Tensor.__array__:  # NumPy would drop the subclass
        with plain():
            unwritten.require_written(tensor, "NumPy")
    mask = _release(tensor, "numpy")
    array = function(tensor, *args[1:], **kwargs)
    if mask is None:
        return array
    from .arrays import watched  # NumPy is there by now

    return watched(array, mask.numpy(), unwritten.fault_on_use(tensor, "numpy"))


def export(function: Function, args: Args, kwargs: Kwargs) -> Any:
    if is_on_device(args[0]):
        refuse("a simulated cuda tensor cannot be handed to another library through DLPack")
    _release(args[0], "DLPack")
    return function(*args, **kwargs)
