"""The record that marks a storage, and lives exactly as long as it does."""

import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, UntypedStorage
from torch._C import _functorch

from ...device import Buffer
from ..context import ON_DEVICE, Place, device

_ATTRIBUTE = "_headroom_memory"
_BLOCK_BYTES = 512  # PyTorch's allocator rounds up to it
_storage_of = torch._C.TensorBase.untyped_storage
host_pointer = torch._C.StorageBase.data_ptr  # type: ignore[attr-defined]


class Usage:
    """Bytes of device storages."""

    current = peak = allocated = 0
    kept: list[UntypedStorage] | None = None  # what a CUDA graph's capture has allocated


class Memory:
    """A storage without a buffer is wholly written. With one, the simulator knows what is."""

    def __init__(self, storage: UntypedStorage, place: Place) -> None:
        self.storage = weakref.ref(storage)
        self.place = place
        self.buffer: Buffer | None = None
        self.origin = ""  # of its unwritten elements, for reports
        self.itemsize = 1  # of those elements
        self.poisoned = False  # a host tensor's only sign of what is unwritten is its poison
        self.parked: tuple[Tensor, Tensor] | None = None  # see parking.py
        self.latest_uses: dict[bool, Any] = {}  # see operations/ordering.py
        self.counted_bytes = 0
        setattr(storage, _ATTRIBUTE, self)
        _all.add(self)
        if Usage.kept is not None and device().capture:
            Usage.kept.append(storage)
        self.count(storage.nbytes())

    def count(self, nbytes: int) -> None:
        self.nbytes = nbytes
        rounded = -(-nbytes // _BLOCK_BYTES) * _BLOCK_BYTES if self.place in ON_DEVICE else 0
        growth, self.counted_bytes = rounded - self.counted_bytes, rounded
        Usage.current += growth
        Usage.allocated += max(growth, 0)
        Usage.peak = max(Usage.peak, Usage.current)

    def __del__(self, usage: type[Usage] = Usage) -> None:  # globals may be gone at exit
        usage.current -= self.counted_bytes


_all: "weakref.WeakSet[Memory]" = weakref.WeakSet()


def all_memory() -> Iterator[tuple[Memory, UntypedStorage]]:
    for memory in list(_all):
        if (storage := memory.storage()) is not None:
            yield memory, storage


def backing(tensor: Tensor) -> Tensor:
    """The tensor that holds the values of a wrapper, or of a sparse tensor."""
    if _functorch.is_functorch_wrapped_tensor(tensor):
        return backing(_functorch.get_unwrapped(tensor))
    if type(tensor) is not Tensor and hasattr(tensor, "__tensor_flatten__"):
        inner = getattr(tensor, tensor.__tensor_flatten__()[0][0])
        return backing(inner) if isinstance(inner, Tensor) else tensor
    if tensor.layout is torch.strided or tensor.is_mkldnn:
        return tensor
    with torch._C._DisableTorchDispatch():
        return tensor._values() if tensor.is_sparse else tensor.values()


def storage_memory(storage: UntypedStorage) -> Memory | None:
    memory: Memory | None = storage.__dict__.get(_ATTRIBUTE)
    return memory


def memory_of(tensor: Tensor) -> Memory | None:
    with torch._C.DisableTorchFunction():
        tensor = backing(tensor)
        return storage_memory(_storage_of(tensor)) if torch._C._has_storage(tensor) else None


def is_on_device(tensor: Tensor) -> bool:
    memory = memory_of(tensor)
    return memory is not None and memory.place in ON_DEVICE


def any_on_device(value: object) -> bool:
    """Looks through nested arguments."""
    if isinstance(value, Tensor):
        return is_on_device(value)
    if isinstance(value, dict):
        return any(map(any_on_device, value.values()))
    return isinstance(value, (list, tuple)) and any(map(any_on_device, value))


def place_storage(storage: UntypedStorage, place: Place) -> Memory:
    memory = storage_memory(storage)
    if memory is None:
        require_room(storage.nbytes() if place in ON_DEVICE else 0)
        return Memory(storage, place)
    memory.place = place
    memory.count(storage.nbytes())
    return memory


def place_tensor(tensor: Tensor, place: Place) -> Memory:
    with torch._C.DisableTorchFunction():
        return place_storage(_storage_of(backing(tensor)), place)


def require_room(nbytes: int) -> None:
    capacity = device().card.memory_bytes
    if Usage.current + nbytes > capacity:
        raise torch.OutOfMemoryError(
            f"CUDA out of memory. Tried to allocate {nbytes} bytes. The simulated GPU has a total "
            f"capacity of {capacity} bytes, of which {Usage.current} are allocated by PyTorch."
        )
