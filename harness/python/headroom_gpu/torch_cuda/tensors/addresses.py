"""Device addresses. A storage is mapped when first needed, once for all of its views."""

import ctypes
import threading
from collections.abc import Sequence

import torch
from torch import Tensor, UntypedStorage

from ...device import Buffer, Region
from ..context import Place, device, plain, thread
from .memory import Memory, backing, host_pointer, memory_of, place_storage, place_tensor

_mapping = threading.RLock()


def read_bytes_state(buffer: Buffer, nbytes: int) -> Tensor:
    """Which of the first bytes are unwritten."""
    with plain():
        mask = torch.empty(nbytes, dtype=torch.bool)
        device().read_state(Region(buffer.address, 1, (nbytes,), (1,)), mask.data_ptr())
    return mask


def write_bytes_state(buffer: Buffer, mask: Tensor) -> None:
    with plain():
        device().write_state(Region(buffer.address, 1, (len(mask),), (1,)), mask.data_ptr())


def buffer_of(memory: Memory, storage: UntypedStorage, *, written: bool = True) -> Buffer:
    """`written` is what a storage that was not yet mapped counts as."""
    with _mapping:
        follow(memory, storage)
        if memory.buffer is None:
            name = memory.origin or "a tensor"
            pointer, nbytes = host_pointer(storage), storage.nbytes()
            memory.buffer = device().map(pointer, nbytes, written=written, name=name)
        return memory.buffer


def follow(memory: Memory, storage: UntypedStorage) -> None:
    """Gives a storage that was resized a new address, as a card does, and keeps its state."""
    old, nbytes = memory.buffer, storage.nbytes()
    if nbytes != memory.nbytes:
        memory.count(nbytes)
    if old is None or (old.host_pointer == host_pointer(storage) and old.nbytes == nbytes):
        return
    memory.buffer = None
    if nbytes:
        kept = read_bytes_state(old, min(nbytes, old.nbytes))
        write_bytes_state(buffer_of(memory, storage), kept)
    old.release()


def region_in(memory: Memory, tensor: Tensor) -> Region:
    """For a tensor that has elements. The caller has turned off the mode that sees calls."""
    tensor = backing(tensor)
    size = tensor.element_size()
    base = buffer_of(memory, tensor.untyped_storage()).address
    address = base + int(tensor.storage_offset()) * size
    return Region(address, size, tuple(tensor.shape), tuple(s * size for s in tensor.stride()))


def _reachable(tensor: Tensor) -> Memory:
    memory = memory_of(tensor)
    if memory is None and thread.in_graph:  # a constant of the graph
        return place_tensor(tensor, Place.DEVICE)
    if memory is None or memory.place is Place.HOST:
        raise ValueError("a kernel cannot use a CPU tensor; move it with .cuda()")
    return memory


def region_of(tensor: Tensor) -> Region:
    """The elements of a device tensor, in row-major order."""
    with torch._C.DisableTorchFunction():
        return region_in(_reachable(tensor), tensor)


def address_of(tensor: Tensor) -> int:
    """Where a kernel finds the first element of a device tensor, or of a pinned one."""
    memory = _reachable(tensor)
    with torch._C.DisableTorchFunction():
        tensor = backing(tensor)
        storage = tensor.untyped_storage()
        if not storage.nbytes():
            return 0
        offset = int(tensor.storage_offset()) * tensor.element_size()
        return buffer_of(memory, storage).address + offset


def tensor_over(
    buffer: Buffer,
    shape: Sequence[int],
    dtype: torch.dtype,
    strides: Sequence[int] | None = None,
    offset_bytes: int = 0,
) -> Tensor:
    """A device tensor over a buffer, of which it touches nothing. Strides are in elements."""
    with plain():
        array = (ctypes.c_uint8 * buffer.nbytes).from_address(buffer.host_pointer)
        storage = torch.frombuffer(array, dtype=torch.uint8).untyped_storage()
        memory = place_storage(storage, Place.HOST)  # the buffer's owner has accounted for it
        memory.place, memory.buffer = Place.DEVICE, buffer
        offset = offset_bytes // dtype.itemsize
        return torch.empty(0, dtype=dtype).set_(storage, offset, shape, strides or ())
