"""Operators as work on the current stream.

Nothing can race until a second stream or an event exists. Until then each storage only remembers
its latest read and write since the host last waited, which is much cheaper than declaring them.
"""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ...device import Region
from ..context import device, plain, thread
from ..tensors.addresses import buffer_of, region_in
from ..tensors.memory import Memory, all_memory

__tracebackhide__ = True

Picker = Callable[[Tensor], Tensor]  # takes from a tensor the elements that an index names
_HOST = -1  # the id of a stream that stands for the host, which waits for it after each use


class Use(NamedTuple):
    memory: Memory
    tensor: Tensor
    writes: bool
    picker: Picker | None = None


class Streams:
    in_use = False
    waits = 0
    debug_mode = 0  # of torch.cuda.set_sync_debug_mode
    handles: dict[int, int] = {0: 0}  # the device's, by PyTorch's stream id


def reset() -> None:
    Streams.in_use, Streams.handles, Streams.debug_mode = False, {0: 0}, 0


def handle_of(stream_id: int) -> int:
    """A stream may outlive a simulation, so each device makes its own when first asked."""
    if stream_id not in Streams.handles:
        begin_concurrency()
        Streams.handles[stream_id] = device().create_stream()
    return Streams.handles[stream_id]


def current_stream() -> int:
    """The device's handle for this thread's current stream."""
    return handle_of(thread.stream_id)


def id_of(handle: int) -> int | None:
    return next((key for key, known in Streams.handles.items() if known == handle), None)


@contextlib.contextmanager
def on_stream(handle: int) -> Iterator[None]:
    """Makes any stream of the device the current one."""
    if (stream_id := id_of(handle)) is None:
        stream_id = _HOST - handle
        Streams.handles[stream_id] = handle
    outer, thread.stream_id = thread.stream_id, stream_id
    try:
        yield
    finally:
        thread.stream_id = outer


def is_capturing() -> bool:
    capture = device().capture
    return capture is not None and capture.has(current_stream())


def synchronize(stream: int | None) -> None:
    if Streams.debug_mode and stream is not None:
        if Streams.debug_mode > 1:
            raise RuntimeError("called a synchronizing CUDA operation")
        warnings.warn("called a synchronizing CUDA operation", stacklevel=1)
    Streams.waits += 1
    device().synchronize(stream)


def wait_for_stream(waiting: int, awaited: int) -> None:
    event = device().create_event()
    device().record_event(event, awaited)
    device().wait_event(waiting, event)
    device().destroy_event(event)


def join_streams() -> None:
    """Orders what the current stream does next after all work so far."""
    current = current_stream()
    for stream in list(Streams.handles.values()):
        if stream != current:
            wait_for_stream(current, stream)


def declare_on_host(name: str, uses: list[Use]) -> None:
    """For the host's own use of pinned memory, which a copy or a kernel may not have done with."""
    if uses := [use for use in uses if use.memory.buffer or use.memory.latest_uses]:
        _declare_regions(f"the host's {name}", handle_of(_HOST), uses)
        device().synchronize(handle_of(_HOST))


def _declare_regions(name: str, stream: int, uses: list[Use]) -> None:
    read, written = (
        [region for use in uses if use.writes == writes for region in _regions(use)]
        for writes in (False, True)
    )
    device().host_work(name, stream, read, written)


def _regions(use: Use) -> list[Region]:
    if not use.tensor.numel():
        return []
    whole = region_in(use.memory, use.tensor)
    if use.picker is None or not whole.shape or use.tensor.layout is not torch.strided:
        return [whole]
    offsets = torch.zeros((), dtype=torch.int64)  # in bytes
    for dimension, (count, stride) in enumerate(zip(whole.shape, whole.strides, strict=True)):
        steps = (torch.arange(count) * stride).view(-1, *[1] * (len(whole.shape) - dimension - 1))
        offsets = offsets + use.picker(steps.expand(tuple(whole.shape)))
    starts = torch.unique(offsets)
    ends = starts + whole.itemsize
    runs = zip(
        starts[starts != ends.roll(1)].tolist(), ends[ends != starts.roll(-1)].tolist(), strict=True
    )
    return [Region(whole.address + start, end - start) for start, end in runs]


def declare(name: str, uses: list[Use]) -> None:
    stream = current_stream()
    if Streams.in_use:
        _declare_regions(name, stream, uses)
        return
    device().pass_host_work()
    for memory, tensor, writes, _ in uses:
        if not tensor.is_nested and tensor.layout is torch.strided:
            layout = tensor.element_size(), tensor.storage_offset(), tensor.shape, tensor.stride()
            memory.latest_uses[writes] = Streams.waits, name, layout


def begin_concurrency() -> None:
    if Streams.in_use:
        return
    Streams.in_use = True
    with plain():
        for memory, storage in all_memory():
            for writes, (waits, name, layout) in memory.latest_uses.items():
                size, offset, shape, strides = layout
                last = offset + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
                if waits == Streams.waits and all(shape) and last * size < storage.nbytes():
                    address = buffer_of(memory, storage).address + offset * size
                    used = [Region(address, size, tuple(shape), tuple(s * size for s in strides))]
                    device().host_work(name, 0, [] if writes else used, used if writes else [])
