"""What a tensor says of its device, and the ways in which its values leave PyTorch."""

from typing import Any

import torch
from torch import Tensor

from ..context import CPU, CUDA, Args, Function, Kwargs, Place, plain, refuse, seeing_calls, thread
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


def _release(tensor: Tensor, reader: str) -> None:
    """Beyond PyTorch nothing follows an unwritten element, so it is left to its poison."""
    with plain():
        memory = memory_of(tensor)
        if not unwritten.has_unwritten(memory, tensor):
            return
        if tensor.dtype is torch.bool or tensor.numel() == 1:  # no poison; no padding
            unwritten.require_written(tensor, reader)
        unwritten.poison(tensor, unwritten.mask_of(tensor))
        if memory is not None and memory.place is not Place.DEVICE:
            unwritten.mark_written(memory, tensor)


def tolist(function: Function, args: Args, kwargs: Kwargs) -> Any:
    tensor = args[0]
    if memory_of(tensor) is not None and torch._C._len_torch_dispatch_stack():  # not in `text`
        tensor = transfers.move(tensor.detach(), CPU, copy=True)
        _release(tensor, "tolist")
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
    _release(tensor, "numpy")
    return function(tensor, *args[1:], **kwargs)


def export(function: Function, args: Args, kwargs: Kwargs) -> Any:
    if is_on_device(args[0]):
        refuse("a simulated cuda tensor cannot be handed to another library through DLPack")
    _release(args[0], "DLPack")
    return function(*args, **kwargs)
