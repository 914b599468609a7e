"""An open device, and the findings that it has made."""

import ctypes
import itertools
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from headroom_gpu.device import library
from headroom_gpu.device.card import Card
from headroom_gpu.device.records import Launch
from headroom_gpu.errors import Fault, Unchecked
from headroom_gpu.options import Options
from headroom_gpu.unknown import Unknown

__tracebackhide__ = True  # pytest then shows the user's line last


class Connection:
    closed = True

    def __init__(self, card: Card, options: Options | None = None) -> None:
        self.card = card
        self.options = options = options or Options()
        self.launches: list[Launch] = []
        self.failures: list[Fault | Unchecked] = []
        self.hazards: list[str] = []
        self.prints_findings = True
        self._printed: set[tuple[str, object]] = set()
        self._library = library.load()
        self._handle = ctypes.c_void_p()
        files = [] if options.suppressions is None else [os.fsdecode(options.suppressions)]
        with library.lock:
            if failure := self._library.hr_py_open(
                library.text(card.id.removeprefix("sim:")),
                options.pedantic,
                options.schedules,
                options.schedule,
                library.texts(list(options.suppress)),
                library.texts(files),
                options.by_line,
                options.threads or 0,
                ctypes.byref(self._handle),
            ):
                raise library.exception(failure)
            self.closed = False
            texts = (self._library.hr_py_suppression(self._handle, i) for i in itertools.count())
            self.suppressions = [os.fsdecode(text) for text in itertools.takewhile(bool, texts)]

    def close(self) -> None:
        """Frees all that it holds. Mapped memory stays its owner's, with the latest results."""
        with library.lock:
            if not self.closed:
                self.closed = True
                if failure := self._library.hr_py_close(self._handle):
                    raise library.exception(failure)

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not self.closed and not is_exiting():
            self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a simulated device cannot be copied or pickled")

    def fail(self, error: Fault | Unchecked) -> NoReturn:
        """Lists it in `failures`, so that catching it does not hide it, and raises it."""
        self.failures.append(error)
        raise error

    def forgive(self, error: BaseException) -> None:
        """Takes an error that was expected out of `failures`."""
        with library.lock:
            self.failures[:] = [other for other in self.failures if other is not error]

    def hazard(self, message: str, launch: Launch | None = None, *, kind: str = "crash") -> None:
        """Reports a hazard that the caller has found. When pedantic, it is a Fault of `kind`."""
        if self.options.pedantic:
            fault = Fault(f"{kind}: {message}", kind)
            if launch:
                launch.end_with(fault)
            self.fail(fault)
        if launch:
            launch.hazards.append(message)
        self._list_hazard(message)

    def unknown_time(self, source: str) -> float:
        """What a measurement gives. Code that only prints it goes on."""

        def fail() -> NoReturn:
            self.fail(Unchecked(f"this depends on {source}, and the simulator gives no times"))

        self._print_once("headroom: note", source, f"there are no times, so {source} gives NaN")
        return Unknown(fail, is_positive=True)

    def note_unused_suppressions(self) -> None:
        for text in self.suppressions:
            if ("suppressed", text) not in self._printed:
                self._print_once(
                    "headroom: note", text, f"the suppression '{text}' matched nothing"
                )

    def _list_hazard(self, message: str) -> None:
        if self._print_once(
            "hazard", self._library.hr_py_hazard_key(library.text(message)), message
        ):
            self.hazards.append(message)

    def _print_once(self, kind: str, key: object, message: str) -> bool:
        if (kind, key) in self._printed:
            return False
        self._printed.add((kind, key))
        if self.prints_findings:
            print(f"{kind}: {message}", file=sys.stderr)
        return True

    def _call(self, function: Callable[..., bytes | None], *arguments: object) -> None:
        with library.lock:
            if self.closed:
                raise RuntimeError(f"the simulation of {self.card.id} has ended")
            failure = function(self._handle, *arguments)
        if failure:
            error = library.exception(failure)
            if isinstance(error, (Fault, Unchecked)):
                self.fail(error)
            raise error

    def _ask(self, function: Callable[..., bytes | None], *arguments: object) -> int:
        """For a call whose last parameter gets a 64-bit answer."""
        answer = ctypes.c_int64()
        self._call(function, *arguments, ctypes.byref(answer))
        return answer.value
