"""Device buffers over the host's own memory, and which of their elements are written."""

from __future__ import annotations

import contextlib
import ctypes
import operator
import sys
import weakref
from collections.abc import Callable, Iterator
from typing import NoReturn

from headroom_gpu.device import library
from headroom_gpu.device.card import Card
from headroom_gpu.device.regions import Region
from headroom_gpu.device.streams import Streams
from headroom_gpu.errors import Unchecked
from headroom_gpu.options import Options

__tracebackhide__ = True  # pytest then shows the user's line last

PAGE_BYTES = 4096  # counted from the start of a buffer
_WRITTEN, _UNWRITTEN, _POISONED = range(3)  # sim_contents


class Buffer:
    """Host memory at a device address. It is released when the last reference to it goes."""

    def __init__(
        self, device: Memory, address: int, host_pointer: int, nbytes: int, name: str, keep: object
    ) -> None:
        self.address = address
        self.host_pointer = host_pointer
        self.nbytes = nbytes
        self.name = name
        self.released = False
        self._device = device
        self._keep = keep

    def __repr__(self) -> str:
        return f"<Buffer {self.name!r}: {self.nbytes} bytes at {self.address:#x}>"

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_exiting():  # by then a daemon thread may have ended while it held the lock
            self.release()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Buffer cannot be copied or pickled")

    def release(self) -> None:
        """This must come before the host memory goes."""
        with library.lock:
            if not self.released:
                self.released = True
                self._device._unmap(self)
        self._keep = None

    def read(self, *, stream: int = 0) -> bytes:
        """A blocking copy to the host; see `hand_to_host`."""
        self._device.host_work(
            "a copy to the host", stream, [Region(self.address, self.nbytes)], []
        )
        self._device.synchronize(stream)
        self._device.hand_to_host(Region(self.address, 1, (self.nbytes,), (1,)))
        return bytes((ctypes.c_char * self.nbytes).from_address(self.host_pointer))

    def write(
        self, data: bytes | bytearray | memoryview, offset: int = 0, *, stream: int = 0
    ) -> None:
        """A blocking copy from the host."""
        content = memoryview(data).tobytes()
        if not 0 <= offset <= self.nbytes - len(content):
            raise ValueError(f"{len(content)} bytes at offset {offset} do not fit {self}")
        region = Region(self.address + offset, len(content))
        self._device.host_work("a copy from the host", stream, [], [region])
        ctypes.memmove(self.host_pointer + offset, content, len(content))
        self._device.mark_written(region)
        self._device.synchronize(stream)


class Memory(Streams):
    def __init__(self, card: Card, options: Options | None = None) -> None:
        super().__init__(card, options)
        self.allocated_bytes = 0
        self._buffers: weakref.WeakValueDictionary[int, Buffer] = weakref.WeakValueDictionary()
        self._is_undoing = False

    def map(
        self,
        host_pointer: int,
        nbytes: int,
        *,
        written: bool = True,
        poison: bool = True,
        name: str = "a tensor",
        keep: object = None,
    ) -> Buffer:
        """Gives host memory a device address, far from all others. `keep` is held until release.

        Memory that is not `written` is filled with ones, a NaN in every floating-point type;
        without `poison` it is not touched. Map a byte only once: a view is an offset in a buffer.
        """
        if not 0 <= operator.index(nbytes) < 1 << 63:
            raise ValueError(f"a buffer cannot have {nbytes} bytes")
        with library.lock:
            address = self._ask(self._library.hr_py_map, host_pointer, nbytes, library.text(name))
            self.allocated_bytes += nbytes
            buffer = Buffer(self, address, host_pointer, nbytes, name, keep)
            self._buffers[address] = buffer
            if written or poison:
                self._mark(Region(address, nbytes), _WRITTEN if written else _POISONED)
        return buffer

    def allocate(self, nbytes: int, *, name: str = "a buffer") -> Buffer:
        """An unwritten buffer with host memory of its own."""
        if not 0 <= operator.index(nbytes) <= self.card.memory_bytes:
            error = MemoryError if nbytes > 0 else ValueError
            raise error(f"a buffer of {self.card.id} cannot have {nbytes} bytes")
        memory = (ctypes.c_char * nbytes)()
        return self.map(ctypes.addressof(memory), nbytes, written=False, name=name, keep=memory)

    def _unmap(self, buffer: Buffer) -> None:
        self.allocated_bytes -= buffer.nbytes
        self._buffers.pop(buffer.address, None)
        if not self.closed:
            self._call(self._library.hr_py_release, buffer.address)

    def buffers(self) -> list[Buffer]:
        with library.lock:
            return list(self._buffers.values())

    def find(self, address: int) -> Buffer | None:
        """The buffer that an address lies in, or just past."""
        buffer = self._buffers.get(self._ask(self._library.hr_py_buffer_near, address))
        return buffer if buffer and 0 <= address - buffer.address <= buffer.nbytes else None

    @contextlib.contextmanager
    def undoing(self) -> Iterator[None]:
        """What kernels write inside this is undone at its end. What the host writes may not be."""
        with library.lock:  # so that no other thread's launch is undone
            if self.capture:
                self.fail(Unchecked("a kernel cannot be autotuned within a CUDA graph's capture"))
            if self._is_undoing:
                raise RuntimeError("undoing() does not nest")
            self._call(self._library.hr_py_begin_undoable)
            self._is_undoing = True
            try:
                yield
            finally:
                self._is_undoing = False
                self._call(self._library.hr_py_undo)

    def undoable_pages(self) -> set[int]:
        """Inside `undoing`, the address of each page that a kernel has written."""
        addresses = (ctypes.c_uint64 * self._ask(self._library.hr_py_undoable_pages, None, 0))()
        return set(
            addresses[: self._ask(self._library.hr_py_undoable_pages, addresses, len(addresses))]
        )

    def _mark(self, region: Region, contents: int) -> None:
        self._call(self._library.hr_py_mark, region.packed(), contents)

    def mark_written(self, region: Region) -> None:
        self._mark(region, _WRITTEN)

    def mark_unwritten(self, region: Region, *, poison: bool = True) -> None:
        self._mark(region, _POISONED if poison else _UNWRITTEN)

    def _find_element(self, region: Region, unwritten: bool) -> int | None:
        index = self._ask(self._library.hr_py_find_element, region.packed(), unwritten)
        return None if index < 0 else index

    def first_unwritten(self, region: Region) -> int | None:
        """The row-major index of the first element that has an unwritten bit."""
        return self._find_element(region, True)

    def first_written(self, region: Region) -> int | None:
        """The same for a written bit. It passes quickly over what nothing has touched."""
        return self._find_element(region, False)

    def copy_state(self, target: Region, source: Region) -> None:
        """For a copy that the host has made between regions of one shape, which do not overlap."""
        self._call(self._library.hr_py_copy_state, target.packed(), source.packed())

    def read_state(self, region: Region, host_pointer: int) -> None:
        """Fills a row-major mask, a byte for each element: 1 if it is unwritten, else 0."""
        self._call(self._library.hr_py_read_mask, region.packed(), host_pointer)

    def write_state(self, region: Region, host_pointer: int) -> None:
        """Takes such a mask. The data stay as they are."""
        self._call(self._library.hr_py_write_mask, region.packed(), host_pointer)

    def require_written(self, region: Region, reader: str) -> None:
        """A Fault if any element is unwritten. `reader` is for the report."""
        self._call(self._library.hr_py_require_written, region.packed(), library.text(reader))

    def hand_to_host(self, region: Region) -> None:
        """For data that leave the device. Unwritten bits become ones, and are a Fault if a kernel
        stored them."""
        self._call(self._library.hr_py_hand_to_host, region.packed())
