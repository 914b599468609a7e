"""Keeps what is unwritten in tensors that outlive a simulation, for the next one."""

import torch
from torch import Tensor, UntypedStorage

from ...device import Region
from ..context import device, plain
from .addresses import buffer_of, read_bytes_state, write_bytes_state
from .memory import all_memory


def _bytes(storage: UntypedStorage) -> Tensor:
    return torch.empty(0, dtype=torch.uint8).set_(storage)


def park() -> None:
    """Takes every storage off the current device."""
    with plain():
        for memory, storage in all_memory():
            buffer, memory.buffer = memory.buffer, None
            memory.latest_uses.clear()
            if buffer is None or not storage.resizable():  # then the memory may be another's
                continue
            if device().first_unwritten(Region(buffer.address, buffer.nbytes)) is not None:
                memory.parked = read_bytes_state(buffer, buffer.nbytes), _bytes(storage).clone()
            buffer.release()


def unpark() -> None:
    """Nothing saw what was written in between, so an element that has changed counts as written."""
    with plain():
        for memory, storage in all_memory():
            parked, memory.parked = memory.parked, None
            if parked is None or len(parked[0]) != storage.nbytes():
                continue
            mask, before = parked
            size = memory.itemsize if len(mask) % memory.itemsize == 0 else 1
            same = (_bytes(storage) == before).view(-1, size).all(1, keepdim=True)
            write_bytes_state(buffer_of(memory, storage), (mask.view(-1, size) & same).flatten())
