"""`simulate`: a simulated card that stands in for the GPU of PyTorch and Triton."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import os
import threading
from collections.abc import Iterable
from types import TracebackType
from typing import Literal

from headroom_gpu import bypass
from headroom_gpu.device import Device, Launch, find_card
from headroom_gpu.errors import Fault, Unchecked
from headroom_gpu.options import Options

# Each library, and our package whose `activate` leads it to the simulator, in the order of entry.
_FRAMEWORKS = {"torch": "torch_cuda", "triton": "triton_driver"}

_entered: list[Simulation] = []  # outermost first
_entering = threading.Lock()


def current() -> Simulation | None:
    """The innermost one. It is the same in every thread."""
    return next(reversed(_entered), None)


class Simulation:
    """One `with` block's device, and what happened on it. The lists outlast the block."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.card = device.card
        self.options = device.options
        self.launches: list[Launch] = device.launches
        self.failures: list[Fault | Unchecked] = device.failures  # even those that were caught
        self.hazards: list[str] = device.hazards
        self.bypass = bypass.Watch()
        self._thread: threading.Thread | None = None
        self._undo = contextlib.ExitStack()

    def __repr__(self) -> str:
        return f"<Simulation of {self.card.id}: {len(self.launches)} launches>"

    def __enter__(self) -> Simulation:
        with contextlib.ExitStack() as undo:
            self._become_current()
            undo.callback(self._end)
            for library, package in _FRAMEWORKS.items():
                if self.options.frameworks and importlib.util.find_spec(library):
                    adapter = importlib.import_module(f"headroom_gpu.{package}")
                    undo.enter_context(adapter.activate(self))
            self._undo = undo.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        bypassed = self.bypass.findings()
        self.failures += bypassed
        self._undo.__exit__(kind, error, traceback)
        if bypassed and not error:
            raise bypassed[0]

    def _become_current(self) -> None:
        with _entering:
            if self._thread:
                raise RuntimeError("a simulation is entered only once; call simulate() again")
            outer = current()
            if outer and outer._thread is not threading.current_thread():
                raise RuntimeError(
                    f"another thread is simulating {outer.card.id}, which holds for the whole "
                    "process; use that simulation, or start a process"
                )
            self._thread = threading.current_thread()
            _entered.append(self)

    def _end(self) -> None:
        with _entering:
            place = _entered.index(self)
            del _entered[place]
            if place:  # whoever watches the outer one must not miss a fault of this one
                outer = _entered[place - 1]
                outer.launches += self.launches
                outer.failures.extend(self.failures)
                outer.hazards += self.hazards
        self.device.close()
        self.device.note_unused_suppressions()


def simulate(
    device: str | float = "9.0",
    *,
    pedantic: bool = False,
    schedules: int = 1,
    schedule: int = 1,
    suppress: Iterable[str] = (),
    suppressions: str | os.PathLike[str] | None = None,
    by_line: bool = False,
    threads: int | None = None,
    autotune: int | Literal["all"] = "all",
    frameworks: bool = True,
) -> Simulation:
    """A context manager, inside which kernels run on a simulated card.

    device: a compute capability such as "9.0" or "sm_90", or a card such as "h100-sxm".
    pedantic: hazards are faults.
    schedules: each launch runs under this many orders of blocks and warps.
    schedule: the first of those orders.
    suppress, suppressions: texts such as "race:kernel@file.py:42", and a file of them.
    by_line: each launch has its counters for each source line.
    threads: the host threads of a launch; by default, one for each core.
    autotune: how many of a Triton kernel's configs are checked.
    frameworks: with False, PyTorch and Triton are neither imported nor changed.
    """
    options = Options(
        pedantic=pedantic,
        schedules=schedules,
        schedule=schedule,
        suppress=(suppress,) if isinstance(suppress, str) else tuple(suppress),
        suppressions=suppressions,
        by_line=by_line,
        threads=threads,
        autotune=autotune,
        frameworks=frameworks,
    )
    return Simulation(Device(find_card(device), options))
