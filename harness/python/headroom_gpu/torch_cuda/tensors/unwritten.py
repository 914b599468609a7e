"""Which elements of a tensor nothing has written, and the poison that they hold."""

import ctypes
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

import torch
from torch import Tensor, UntypedStorage

from ...device import Region
from ...errors import Fault
from ..context import Place, device, plain
from .addresses import buffer_of, region_in
from .memory import Memory, backing, host_pointer, memory_of, place_tensor

__tracebackhide__ = True

INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_LIBRARIES = (
    os.path.dirname(torch.__file__) + os.sep,
    os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep,
)


def _poison_byte(dtype: torch.dtype) -> int:
    """NaN, or a huge integer: -1 is too often the right answer."""
    if dtype.is_floating_point or dtype.is_complex:
        return 0xFF
    return 1 if dtype is torch.bool else 0x7F


def _poison_word(dtype: torch.dtype) -> int:
    size = min(dtype.itemsize, 8)
    return int.from_bytes(bytes([_poison_byte(dtype)]) * size, "little", signed=size > 1)


def bits(tensor: Tensor) -> Tensor:
    """The same memory as integers, with a last dimension for the words of an element."""
    size = min(tensor.element_size(), 8)
    words = tensor.element_size() // size
    return torch.empty(0, dtype=INTEGERS[size]).set_(
        tensor.untyped_storage(),
        tensor.storage_offset() * words,
        (*tensor.shape, words),
        (*(stride * words for stride in tensor.stride()), 1),
    )


def _callers_line() -> str:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return f" at {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}" if frame else ""


def begin_unwritten(
    memory: Memory, storage: UntypedStorage, dtype: torch.dtype, maker: str, start: int = 0
) -> None:
    """For the bytes of a storage from `start` on, which `maker` has just allocated."""
    count = storage.nbytes() - start
    if count <= 0:
        return
    memory.origin, memory.itemsize = maker + _callers_line(), dtype.itemsize
    if memory.place in (Place.HOST, Place.PINNED):
        memory.poisoned = True
    elif memory.buffer is None and not start:
        buffer_of(memory, storage, written=False)
        if _poison_byte(dtype) == 0xFF:
            return  # as the simulator has filled it
    else:
        device().mark_unwritten(Region(buffer_of(memory, storage).address + start, count))
    ctypes.memset(host_pointer(storage) + start, _poison_byte(dtype), count)


def has_unwritten(memory: Memory | None, tensor: Tensor) -> bool:
    if memory is None or memory.buffer is None or not tensor.numel():
        return False
    return device().first_unwritten(region_in(memory, tensor)) is not None


def mask_of(tensor: Tensor) -> Tensor:
    """True for each unwritten element."""
    mask = torch.zeros(tensor.shape, dtype=torch.bool)
    memory = memory_of(tensor)
    if memory is not None and memory.buffer is not None and mask.numel():
        device().read_state(region_in(memory, tensor), mask.data_ptr())
    return mask


def poisoned_mask(tensor: Tensor) -> Tensor | None:
    """The elements of a host tensor that still hold poison, where data cannot be taken for it."""
    if tensor.element_size() < (2 if tensor.is_floating_point() else 4):
        return None
    mask = (bits(tensor) == _poison_word(tensor.dtype)).all(-1)
    return mask if mask.any() else None


def track(tensor: Tensor, origin: str) -> Memory:
    """Prepares a tensor, even one on the host, to take unwritten elements from `origin`."""
    memory = memory_of(tensor) or place_tensor(tensor, Place.HOST)
    memory.origin, memory.itemsize = origin or memory.origin, tensor.element_size()
    return memory


def set_mask(tensor: Tensor, mask: Tensor, origin: str) -> None:
    tensor = backing(tensor)
    if not mask.any():
        mark_written(memory_of(tensor), tensor)
    elif tensor.numel():
        dense = mask.expand(tensor.shape).contiguous()
        device().write_state(region_in(track(tensor, origin), tensor), dense.data_ptr())


def mark_written(memory: Memory | None, tensor: Tensor) -> None:
    if memory is not None and memory.buffer is not None and tensor.numel():
        device().mark_written(region_in(memory, tensor))


def require_written(tensor: Tensor, reader: str) -> None:
    memory = memory_of(tensor)
    if memory is not None and has_unwritten(memory, tensor):
        source = f", through what came from {memory.origin}," if memory.origin else ""
        device().require_written(region_in(memory, tensor), reader + _callers_line() + source)


def fault_on_use(tensor: Tensor, exporter: str) -> Callable[[], NoReturn]:
    """For unwritten elements that have left PyTorch, and may be used after the tensor is gone."""
    owner, memory = device(), memory_of(tensor)
    source = f", through what came from {memory.origin}" if memory and memory.origin else ""
    what = f"an element that nothing has written, from {exporter}{_callers_line()}{source}"
    return lambda: owner.fail(Fault(f"uninitialized: Python uses {what}", "uninitialized"))


def poison(tensor: Tensor, mask: Tensor) -> None:
    bits(tensor).masked_fill_(mask.unsqueeze(-1), _poison_word(tensor.dtype))


def first_unwritten(tensor: Tensor) -> tuple[int, ...] | None:
    """The index of the first element that nothing has written."""
    with plain():
        if not has_unwritten(memory_of(tensor), tensor):
            return None
        return tuple(mask_of(tensor).nonzero()[0].tolist())


def to_host(tensor: Tensor) -> Tensor:
    """A plain CPU copy, in which unwritten elements hold poison and are no longer followed."""
    with plain():
        copy = tensor.detach().clone()
        if has_unwritten(memory_of(tensor), tensor):
            poison(copy, mask_of(tensor))
        return copy
