"""`UntypedStorage`, which no mode sees. Copying, pickling, saving and loading are built on it."""

from typing import Any

import torch
from torch import UntypedStorage

from ..calls.devices import names_cuda
from ..context import CUDA, ON_DEVICE, Function, Place
from ..patches import Patches
from .addresses import buffer_of, follow
from .memory import Memory, host_pointer, place_storage, storage_memory
from .unwritten import begin_unwritten

_Base: Any = torch._C.StorageBase


def _device_memory(storage: UntypedStorage) -> Memory | None:
    memory = storage_memory(storage)
    return memory if memory is not None and memory.place in ON_DEVICE else None


def _new(cls: type[UntypedStorage], *args: Any, **kwargs: Any) -> Any:
    if not names_cuda(kwargs.get("device")):
        return _Base.__new__(cls, *args, **kwargs)
    storage = _Base.__new__(cls, *args, **{**kwargs, "device": "cpu"})
    memory = place_storage(storage, Place.DEVICE)
    if args and isinstance(args[0], int):
        begin_unwritten(memory, storage, torch.uint8, "torch.UntypedStorage")
    return storage


def _device(storage: UntypedStorage) -> Any:
    return CUDA if _device_memory(storage) else _Base.device.__get__(storage)


def _data_ptr(storage: UntypedStorage) -> Any:
    memory = _device_memory(storage)
    if memory is None or not storage.nbytes():
        return host_pointer(storage)
    return buffer_of(memory, storage).address


def _resize(original: Function, storage: UntypedStorage, nbytes: int) -> UntypedStorage:
    before = storage.nbytes()
    original(storage, nbytes)
    if memory := storage_memory(storage):
        follow(memory, storage)
        if memory.place in ON_DEVICE:
            begin_unwritten(memory, storage, torch.float32, "a storage's resize_", before)
    return storage


def install(patches: Patches) -> None:
    patches.set(
        UntypedStorage, __new__=staticmethod(_new), device=property(_device), data_ptr=_data_ptr
    )
    patches.wrap(UntypedStorage, "resize_", _resize)
