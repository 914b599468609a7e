"""Loading kernels, and launching them."""

import copy
import ctypes
import itertools
import json
import operator
import struct
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from headroom_gpu.device import library
from headroom_gpu.device.card import Card
from headroom_gpu.device.records import Extents, Kernel, Launch
from headroom_gpu.device.streams import Streams
from headroom_gpu.device.tensor_maps import TensorMaps
from headroom_gpu.errors import Fault, Unchecked
from headroom_gpu.options import Options

__tracebackhide__ = True  # pytest then shows the user's line last

_SHAPE = struct.Struct("12I2i")  # launch_shape, in run/library/python/launch.c


def _extents(name: str, given: int | Sequence[int]) -> Extents:
    sizes = [operator.index(size) for size in (given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 1 << 32 for size in sizes):
        raise ValueError(f"a {name} is one to three unsigned 32-bit integers, not {given!r}")
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


def _joined(kernel: Kernel, sizes: tuple[int, ...], arguments: Sequence[bytes]) -> bytes:
    if len(arguments) != len(sizes):
        raise ValueError(f"{kernel.name} takes {len(sizes)} arguments, not {len(arguments)}")
    for index, (argument, size) in enumerate(zip(arguments, sizes, strict=True)):
        if not isinstance(argument, (bytes, bytearray)):
            raise TypeError(f"{kernel.name}: argument {index} must be bytes, not {argument!r}")
        if len(argument) != size:
            raise ValueError(
                f"{kernel.name}: argument {index} has {len(argument)} bytes, not {size}"
            )
    return b"".join(arguments)


class Launcher(Streams, TensorMaps):
    def __init__(self, card: Card, options: Options | None = None) -> None:
        super().__init__(card, options)
        self._modules: dict[str, int] = {}  # by PTX
        self._functions: dict[Kernel, tuple[int, tuple[int, ...]]] = {}

    def load(self, kernel: Kernel) -> tuple[int, ...]:
        """Reads the PTX, if that has not been done, and gives the size of each parameter."""
        return self._function(kernel)[1]

    def _function(self, kernel: Kernel) -> tuple[int, tuple[int, ...]]:
        calls = self._library
        with library.lock:
            if kernel not in self._functions:
                if kernel.ptx not in self._modules:
                    ptx = library.text(kernel.ptx.removeprefix("\ufeff"))
                    self._modules[kernel.ptx] = self._ask(calls.hr_py_load_module, ptx)
                module = self._modules[kernel.ptx]
                function = self._ask(calls.hr_py_find_function, module, library.text(kernel.name))
                sizes = (calls.hr_py_parameter_bytes(function, i) for i in itertools.count())
                self._functions[kernel] = function, tuple(itertools.takewhile(bool, sizes))
            return self._functions[kernel]

    def launch(
        self,
        kernel: Kernel,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        arguments: Sequence[bytes],
        *,
        shared_bytes: int = 0,
        stream: int = 0,
        cluster: int | Sequence[int] | None = None,
        cooperative: bool = False,
        dependent: bool = False,
        names: Iterable[tuple[int, str]] = (),
    ) -> Launch:
        """Runs the kernel to its end, and raises Fault or Unchecked. A capture only keeps it.

        `grid` counts blocks. `arguments` has each parameter's bytes. `names` has addresses, and
        what reports call the buffers that they point into.
        """
        launch = Launch(kernel.name, _extents("grid", grid), _extents("block", block), self.card.id)
        if not 0 <= operator.index(shared_bytes) < 1 << 31:
            raise ValueError(f"a block cannot have {shared_bytes} bytes of shared memory")
        shape = _SHAPE.pack(
            *launch.grid,
            *launch.block,
            *((0, 0, 0) if cluster is None else _extents("cluster", cluster)),
            shared_bytes,
            cooperative,
            dependent,
            -1 if kernel.registers is None else kernel.registers,
            -1 if kernel.spill_bytes is None else kernel.spill_bytes,
        )
        with library.lock:
            try:
                function, sizes = self._function(kernel)
            except (Fault, Unchecked) as error:
                launch.end_with(error)
                self.launches.append(launch)
                raise
            data = _joined(kernel, sizes, arguments)
            self._submit(launch, function, shape, data, list(names), stream)
        return launch

    def _submit(
        self,
        launch: Launch,
        function: int,
        shape: bytes,
        data: bytes,
        names: list[tuple[int, str]],
        stream: int,
    ) -> None:
        def replay(stream: int) -> None:
            self._submit(copy.deepcopy(launch), function, shape, data, names, stream)

        with library.lock:
            if not self.defer(stream, replay):
                outcome = self._run(launch, function, stream, shape, data, self._by_buffer(names))
                self._record(launch, outcome)

    def _by_buffer(self, names: Iterable[tuple[int, str]]) -> dict[int, str]:
        """Views of one buffer give it all their names."""
        joined: dict[int, str] = {}
        for address, name in names:
            if start := self._ask(self._library.hr_py_buffer_near, address):
                joined[start] = f"{joined[start]}, {name}" if start in joined else name
        return joined

    def _run(
        self,
        launch: Launch,
        function: int,
        stream: int,
        shape: bytes,
        arguments: bytes,
        names: dict[int, str],
    ) -> dict[str, Any]:
        calls = self._library
        buffers = struct.pack(f"{len(names) + 1}Q", *names, 0)
        aliases = library.texts(list(names.values()))
        running = ctypes.c_void_p()
        try:
            given = function, stream, shape, arguments, buffers, aliases, ctypes.byref(running)
            self._call(calls.hr_py_start_launch, *given)
            while not calls.hr_py_await_launch(running):
                pass  # Python handles signals here, and may raise KeyboardInterrupt
        except BaseException as cause:
            if running:
                stopped = Unchecked(f"kernel {launch.name} was stopped by {type(cause).__name__}")
                self._add(launch, stopped)
            raise
        finally:
            if running:
                described = calls.hr_py_end_launch(running)
        outcome: dict[str, Any] = json.loads(described)
        return outcome

    def _add(self, launch: Launch, error: Fault | Unchecked | None) -> None:
        self._has_launched = True
        self.launches.append(launch)
        if error:
            launch.end_with(error)
            self.failures.append(error)

    def _record(self, launch: Launch, outcome: dict[str, Any]) -> None:
        schedule = outcome["last_schedule"]  # 0 if it was refused
        last = self.options.schedule + self.options.schedules - 1
        prefix = f"under schedule {schedule} of {last}: " if schedule and last > 1 else ""
        error = library.exception(outcome["failure"], prefix) if outcome["failure"] else None
        if error is not None and not isinstance(error, (Fault, Unchecked)):
            raise error
        row = outcome["row"]
        launch.counters, launch.resources = row["counters"] or {}, row["resources"]
        launch.hazards, launch.suppressed = row["hazards"], row["suppressed"]
        launch.kernel_hash, launch.ptx_target = row["kernel_hash"], row["ptx_target"]
        launch.lines, launch.output = outcome["lines"], outcome["output"]
        self._add(launch, error)
        self._print(launch, outcome["differing_schedule"])
        if error:
            raise error

    def _print(self, launch: Launch, differing_schedule: int) -> None:
        if launch.output:
            sys.stdout.write(launch.output)
        for hazard in launch.hazards:
            self._list_hazard(hazard)
        for text in launch.suppressed:
            self._print_once("suppressed", text, text)
        # Sums by atomics differ with no fault, so this is no verdict.
        if differing_schedule and not launch.error:
            note = (
                f"kernel {launch.name} wrote other bytes under schedule {differing_schedule} than "
                f"under schedule {self.options.schedule}; memory has those other bytes"
            )
            self._print_once("headroom: note", launch.name, note)
