"""Operators as work on the current stream.

Nothing can race until a second stream or an event exists. Until then each storage only remembers
its latest read and write since the host last waited, which is much cheaper than declaring them.
"""

import torch
from torch import Tensor

from ...device import Region
from ..context import device, plain, thread
from ..tensors.addresses import buffer_of, region_in
from ..tensors.memory import Memory, all_memory

__tracebackhide__ = True

Use = tuple[Memory, Tensor, bool]  # the last is whether it writes


class _Streams:
    in_use = False
    waits = 0
    handles: dict[int, int] = {0: 0}  # the device's, by PyTorch's stream id


def reset() -> None:
    _Streams.in_use, _Streams.handles = False, {0: 0}


def handle_of(stream_id: int) -> int:
    """A stream may outlive a simulation, so each device makes its own when first asked."""
    if stream_id not in _Streams.handles:
        begin_concurrency()
        _Streams.handles[stream_id] = device().create_stream()
    return _Streams.handles[stream_id]


def current_stream() -> int:
    """The device's handle for this thread's current stream."""
    return handle_of(thread.stream_id)


def synchronize(stream: int | None) -> None:
    _Streams.waits += 1
    device().synchronize(stream)


def wait_for_stream(waiting: int, awaited: int) -> None:
    event = device().create_event()
    device().record_event(event, awaited)
    device().wait_event(waiting, event)
    device().destroy_event(event)


def join_streams() -> None:
    """Orders what the current stream does next after all work so far."""
    current = current_stream()
    for stream in list(_Streams.handles.values()):
        if stream != current:
            wait_for_stream(current, stream)


def declare(name: str, uses: list[Use]) -> None:
    stream = current_stream()
    if _Streams.in_use:
        regions = [(region_in(m, tensor), writes) for m, tensor, writes in uses if tensor.numel()]
        read = [region for region, writes in regions if not writes]
        device().host_work(name, stream, read, [region for region, writes in regions if writes])
        return
    device().pass_host_work()
    for memory, tensor, writes in uses:
        if not tensor.is_nested and tensor.layout is torch.strided:
            layout = tensor.element_size(), tensor.storage_offset(), tensor.shape, tensor.stride()
            memory.latest_uses[writes] = _Streams.waits, name, layout


def begin_concurrency() -> None:
    if _Streams.in_use:
        return
    _Streams.in_use = True
    with plain():
        for memory, storage in all_memory():
            for writes, (waits, name, layout) in memory.latest_uses.items():
                size, offset, shape, strides = layout
                last = offset + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
                if waits == _Streams.waits and all(shape) and last * size < storage.nbytes():
                    address = buffer_of(memory, storage).address + offset * size
                    used = [Region(address, size, tuple(shape), tuple(s * size for s in strides))]
                    device().host_work(name, 0, [] if writes else used, used if writes else [])
