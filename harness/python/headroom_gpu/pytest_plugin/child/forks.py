"""Brings back the errors of forked processes, which go on with a copy of the simulation."""

import json
import os
import tempfile
from collections.abc import Iterable
from typing import IO

from headroom_gpu.errors import Fault, Unchecked
from headroom_gpu.simulation import Simulation


class Forks:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._bytes_read = 0
        os.register_at_fork(after_in_child=self._start_writing)

    def close(self) -> None:
        self._file.close()

    def stop_writing(self) -> None:
        """For a fork that runs a whole test and makes its reports, as under pytest-forked."""
        if isinstance(self._simulation.failures, _Written):
            self._use([])

    def errors(self) -> list[Fault | Unchecked]:
        """Those since the last call."""
        number = self._file.fileno()
        data = os.pread(number, os.fstat(number).st_size - self._bytes_read, self._bytes_read)
        self._bytes_read += len(data)
        found = map(json.loads, data.splitlines())
        return [Fault(message, kind) if kind else Unchecked(message) for message, kind in found]

    def _start_writing(self) -> None:
        if not self._file.closed:
            self._use(_Written(self._file))

    def _use(self, failures: list[Fault | Unchecked]) -> None:
        self._simulation.failures = self._simulation.device.failures = failures


class _Written(list[Fault | Unchecked]):
    """Writes each error at once, since a fork may end with no chance to do it later."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def append(self, error: Fault | Unchecked) -> None:
        super().append(error)
        entry = f"{error} (in a forked process)", getattr(error, "kind", None)
        self._file.write(json.dumps(entry).encode() + b"\n")

    def extend(self, errors: Iterable[Fault | Unchecked]) -> None:
        for error in errors:
            self.append(error)
