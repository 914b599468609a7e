"""Streams and events, as integer handles. Stream 0 is the default one.

Work runs as soon as it is given, but that orders nothing. Two streams' uses of the same memory are
a race unless an event, or a wait by the host, lies between them.
"""

import functools
from collections.abc import Sequence

from headroom_gpu.device import library
from headroom_gpu.device.capture import Capture, Work
from headroom_gpu.device.connection import Connection
from headroom_gpu.device.regions import Region
from headroom_gpu.errors import Unchecked

__tracebackhide__ = True  # pytest then shows the user's line last


class Streams(Connection):
    _has_launched = False  # since pass_host_work
    capture: Capture | None = None

    def create_stream(self) -> int:
        """As PyTorch's streams, it does not wait for the default one."""
        return self._ask(self._library.hr_py_create_stream)

    def destroy_stream(self, stream: int) -> None:
        with library.lock:
            if not self.closed:
                self._call(self._library.hr_py_destroy_stream, stream)

    def create_event(self) -> int:
        return self._ask(self._library.hr_py_create_event)

    def destroy_event(self, event: int) -> None:
        with library.lock:
            self._forget_captured(event)
            if not self.closed:
                self._call(self._library.hr_py_destroy_event, event)

    def record_event(self, event: int, stream: int = 0) -> None:
        if self.capture and self.capture.has(stream):
            own = self.create_event()
            self.capture.record(stream, event, own, functools.partial(self.record_event, own))
        else:
            self._forget_captured(event)
            self._call(self._library.hr_py_record_event, event, stream)

    def wait_event(self, stream: int, event: int) -> None:
        if self.capture and event in self.capture.events:
            own = self.capture.events[event].event
            self.capture.wait(stream, event, functools.partial(self.wait_event, event=own))
        else:
            self._call(self._library.hr_py_wait_event, stream, event)

    def synchronize(self, stream: int | None = None) -> None:
        """The host waits for a stream, or with None for all."""
        if self.capture and (stream is None or self.capture.has(stream)):
            self._break_capture()
        if stream is None:
            self._call(self._library.hr_py_synchronize)
        else:
            self._call(self._library.hr_py_synchronize_stream, stream)

    def synchronize_event(self, event: int) -> None:
        if self.capture and event in self.capture.events:
            self._break_capture()
        self._call(self._library.hr_py_synchronize_event, event)

    def begin_capture(self, stream: int) -> None:
        """Until `end_capture`, the stream's work is kept and not done."""
        if self.capture:
            self.fail(Unchecked("two CUDA graphs cannot be captured at once"))
        self.capture = Capture(stream)

    def end_capture(self) -> Capture:
        capture, self.capture = self.capture, None
        if capture is None:
            raise RuntimeError("CUDA error: no capture is under way, or an error has ended it")
        if not capture.is_joined():
            raise RuntimeError("CUDA error: capturing stream has unjoined work")
        return capture

    def defer(self, stream: int, work: Work) -> bool:
        """Keeps the work, if the stream is being captured."""
        if self.capture and self.capture.has(stream):
            self.capture.add(stream, work)
            return True
        return False

    def _forget_captured(self, event: int) -> None:
        if self.capture:
            self.capture.events.pop(event, None)

    def _break_capture(self) -> None:
        self.capture = None
        raise RuntimeError(
            "CUDA error: operation not permitted when stream is capturing (the host waits for it)"
        )

    def host_work(
        self, name: str, stream: int, reads: Sequence[Region], writes: Sequence[Region]
    ) -> None:
        """Declares what the host does in a kernel's place as a stream's work, which may race."""
        regions = b"".join(region.packed() for region in (*reads, *writes))
        call = self._library.hr_py_host_work
        self._call(call, library.text(name), stream, regions, len(reads), len(writes))

    def pass_host_work(self) -> None:
        """For such work on the default stream that is not declared. It still lies between a kernel
        and a dependent launch, which then cannot overlap."""
        if self._has_launched:
            self._has_launched = False
            self.host_work("the host's work", 0, [], [])
