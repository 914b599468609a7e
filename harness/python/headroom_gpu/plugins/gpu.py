"""Runs a function on a GPU, on the harness's own buffers and stream."""

from dataclasses import dataclass
from typing import Any

import torch

from headroom_gpu.plugins.marking import Marked
from headroom_gpu.plugins.outcomes import Message
from headroom_gpu.plugins.problem import Declared, Problem, Viewer


@dataclass
class _Memory:
    __cuda_array_interface__: dict[str, Any]


def _bytes_at(address: int, size: int) -> torch.Tensor:
    interface = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
    return torch.as_tensor(_Memory(interface), device="cuda")


def viewer(buffers: list[torch.Tensor]) -> Viewer:
    def view(tensor: Declared) -> torch.Tensor:
        elements = buffers[tensor.buffer].view(tensor.dtype)
        offset = int(elements.storage_offset()) + tensor.offset // tensor.dtype.itemsize
        return elements.as_strided(tensor.shape, tensor.strides, offset)

    return view


class Call:
    """Making one calls the function, which compiles and tunes it before anything is timed."""

    def __init__(self, mark: Marked, request: Message) -> None:
        self._stream = torch.cuda.ExternalStream(request["stream"])  # type: ignore[no-untyped-call]
        with torch.cuda.stream(self._stream):
            # A buffer is followed by its guard band, so an empty one can be given a few bytes.
            buffers = [
                _bytes_at(each["address"], each["bytes"] or 8) for each in request["buffers"]
            ]
            self._buffers = {buffer.data_ptr() for buffer in buffers}
            self._problem = Problem(mark, request, viewer(buffers))
            self._prepared, self._returned = self._problem.call()
            self._problem.check_none_forgotten(self._deliver())

    def _deliver(self) -> dict[str, torch.Tensor]:
        given = self._problem.deliver(self._prepared.finish(self._returned))
        # PyTorch would hand this memory to the next call, with the right answer still in it.
        for tensor in given.values():
            is_own = tensor.untyped_storage().data_ptr() not in self._buffers
            if is_own and tensor.is_floating_point():
                tensor.fill_(torch.nan)
        return given

    def deliver(self) -> None:
        with torch.cuda.stream(self._stream):
            self._deliver()

    def repeat(self) -> None:
        # With the last outputs freed first, PyTorch need not allocate, which a capture forbids.
        self._returned = None
        with torch.cuda.stream(self._stream):
            self._returned = self._prepared.run()
