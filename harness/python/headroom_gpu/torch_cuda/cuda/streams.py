"""Streams and events. Work runs at once, so they only say what is ordered after what."""

import itertools
import weakref
from typing import Any

import torch

from ...device import Device
from ..calls.devices import names_cuda
from ..context import CUDA, device, refuse, thread
from ..operations import ordering
from ..patches import Patches

__tracebackhide__ = True

_CUDA_TYPE = 1  # of c10::DeviceType
_ids = itertools.count(1)
_AnyStream: Any = torch.Stream
_AnyEvent: Any = torch.Event


class Stream(_AnyStream):  # type: ignore[misc]
    priority = 0

    def __new__(cls, device: Any = None, priority: int = 0, **known: int) -> "Stream":
        if device is not None and not names_cuda(device):
            raise ValueError(f"Expected a cuda device, but got: {device}")
        if not known:
            ordering.begin_concurrency()
        stream_id = known["stream_id"] if known else next(_ids)
        stream: Stream = super().__new__(
            cls, stream_id=stream_id, device_index=0, device_type=_CUDA_TYPE
        )
        stream.priority = priority
        return stream

    @property
    def cuda_stream(self) -> int:
        return ordering.handle_of(self.stream_id)

    native_handle = cuda_stream

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def wait_event(self, event: "Event") -> None:
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        ordering.wait_for_stream(self.cuda_stream, stream.cuda_stream)

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record(self)
        return event

    def synchronize(self) -> None:
        ordering.synchronize(self.cuda_stream)

    def query(self) -> bool:
        self.synchronize()
        return True

    def is_capturing(self) -> bool:
        with self:
            return ordering.is_capturing()

    def __enter__(self) -> "Stream":
        self.__dict__.setdefault("outer_ids", []).append(thread.stream_id)
        thread.stream_id = self.stream_id
        return self

    def __exit__(self, *exception: object) -> None:
        thread.stream_id = self.outer_ids.pop()

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={CUDA} stream_id={self.stream_id}>"


class ExternalStream(Stream):
    def __new__(cls, stream_ptr: int, device: Any = None) -> Any:
        if (stream_id := ordering.id_of(stream_ptr)) is None:
            refuse("ExternalStream: only streams that PyTorch has made are simulated")
        return super().__new__(cls, device, stream_id=stream_id)


def _handle(stream: Stream | None) -> int:
    return ordering.current_stream() if stream is None else stream.cuda_stream


class Event:
    def __init__(self, enable_timing: bool = False, *flags: bool, **more_flags: bool) -> None:
        self.device: torch.device | None = None
        self.cuda_event = 0
        self._enable_timing = enable_timing
        self._owner: Device | None = None  # what an earlier simulation recorded is complete

    def record(self, stream: Stream | None = None) -> None:
        ordering.begin_concurrency()
        if self._owner is not device():
            self.device, self._owner, self.cuda_event = CUDA, device(), device().create_event()
            weakref.finalize(self, self._owner.destroy_event, self.cuda_event)
        device().record_event(self.cuda_event, _handle(stream))

    def wait(self, stream: Stream | None = None) -> None:
        if self._owner is device():
            device().wait_event(_handle(stream), self.cuda_event)

    def synchronize(self) -> None:
        if self._owner is device():
            device().synchronize_event(self.cuda_event)

    def query(self) -> bool:
        self.synchronize()
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        if not (self._enable_timing and end_event._enable_timing):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if not (self.device and end_event.device):
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return device().unknown_time("Event.elapsed_time")


def _either(original: Any, simulated: type) -> type:
    """Stands for `torch.Stream` or `torch.Event`, which serve any device."""

    class Either(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, (original, simulated))

        def __subclasscheck__(cls, kind: type) -> bool:
            return issubclass(kind, (original, simulated))

        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            if cls is not stand_in:
                return super().__call__(*args, **kwargs)
            wanted = args[0] if args else kwargs.get("device")
            if "stream_id" in kwargs or not (wanted is None or names_cuda(wanted)):
                return original(*args, **kwargs)
            return simulated(**{key: value for key, value in kwargs.items() if key != "device"})

    stand_in = Either(original.__name__, (original,), {"__module__": "torch"})
    return stand_in


def _set_stream(stream_id: int, **_: int) -> None:
    thread.stream_id = stream_id


def _set_sync_debug_mode(mode: int) -> None:
    ordering.Streams.debug_mode = mode


def install(patches: Patches) -> None:
    for module in (torch.cuda, torch.cuda.streams):
        patches.set(module, Stream=Stream, ExternalStream=ExternalStream, Event=Event)
    patches.set(torch, Stream=_either(_AnyStream, Stream), Event=_either(_AnyEvent, Event))
    patches.set(
        torch._C,
        _cuda_getCurrentStream=lambda index: (thread.stream_id, 0, _CUDA_TYPE),
        _cuda_getDefaultStream=lambda index: (0, 0, _CUDA_TYPE),
        _cuda_getCurrentRawStream=lambda index: ordering.current_stream(),
        _cuda_setStream=_set_stream,
        _cuda_synchronize=lambda: ordering.synchronize(None),
        _cuda_set_sync_debug_mode=_set_sync_debug_mode,
        _cuda_get_sync_debug_mode=lambda: ordering.Streams.debug_mode,
        _cuda_sleep=lambda cycles: None,
        _accelerator_getStream=lambda index: Stream(stream_id=thread.stream_id),
        _accelerator_setStream=lambda stream: _set_stream(stream.stream_id),
        _accelerator_synchronizeDevice=lambda index: ordering.synchronize(None),
    )
    patches.callback(_set_stream, 0)
