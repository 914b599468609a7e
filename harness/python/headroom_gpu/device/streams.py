"""Streams and events, as integer handles. Stream 0 is the default one.

Work runs as soon as it is given, but that orders nothing. Two streams' uses of the same memory are
a race unless an event, or a wait by the host, lies between them.
"""

from collections.abc import Sequence

from headroom_gpu.device import library
from headroom_gpu.device.connection import Connection
from headroom_gpu.device.regions import Region

__tracebackhide__ = True  # pytest then shows the user's line last


class Streams(Connection):
    _has_launched = False  # since pass_host_work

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
            if not self.closed:
                self._call(self._library.hr_py_destroy_event, event)

    def record_event(self, event: int, stream: int = 0) -> None:
        self._call(self._library.hr_py_record_event, event, stream)

    def wait_event(self, stream: int, event: int) -> None:
        self._call(self._library.hr_py_wait_event, stream, event)

    def synchronize(self, stream: int | None = None) -> None:
        """The host waits for a stream, or with None for all."""
        if stream is None:
            self._call(self._library.hr_py_synchronize)
        else:
            self._call(self._library.hr_py_synchronize_stream, stream)

    def synchronize_event(self, event: int) -> None:
        self._call(self._library.hr_py_synchronize_event, event)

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
