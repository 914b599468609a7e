"""The part of headroom.h that scripts/peers.py uses. It gives rows as they come."""

import ctypes
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

from headroom_gpu import installation

Row = dict[str, Any]

_TakeRow = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)
_ERROR_BYTES = 1024


class Stop(Exception):
    """Ends the run with an exit code and a message."""


class _Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("program", c_char_p),
        ("cases", POINTER(c_char_p)),
        ("model", c_char_p),
        ("random", c_int),
        ("devices", c_char_p),
        ("plugins", POINTER(c_char_p)),
        ("kernels", POINTER(c_char_p)),
        ("witnesses", c_char_p),
        ("tolerance", c_double),
        ("reference_flops", c_double),
        ("jobs", c_int),
        ("strict", c_bool),
        ("timing", c_char_p),
        ("min_time", c_double),
        ("max_time", c_double),
    ]


class _Output(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("take_row", _TakeRow)]


def _convert(value: str | Sequence[str] | float) -> object:
    if isinstance(value, str):
        return os.fsencode(value)
    if isinstance(value, Sequence):
        return (c_char_p * (len(value) + 1))(*map(os.fsencode, value))
    return value


class Handle:
    """The keywords are those of hr_options."""

    def __init__(self, **given: str | Sequence[str] | float) -> None:
        self._library = ctypes.CDLL(str(installation.library()))
        self._handle = c_void_p()
        members = {name: _convert(value) for name, value in given.items()}
        options = _Options(ctypes.sizeof(_Options), os.fsencode(installation.command()), **members)
        self._call(self._library.hr_open, byref(options), byref(self._handle))

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        error = ctypes.create_string_buffer(_ERROR_BYTES)
        code = function(*arguments, error)
        if error.value:
            raise Stop(code, error.value.decode(errors="replace"))

    def _stream(self, function: Callable[..., int], take: Callable[[Row], None]) -> None:
        raised: list[Exception] = []

        def take_row(text: bytes, _: object) -> None:
            try:
                take(json.loads(text))
            except Exception as error:  # it cannot pass through the C code
                raised.append(error)
                self.interrupt()

        output = _Output(ctypes.sizeof(_Output), _TakeRow(take_row))
        try:
            self._call(function, self._handle, byref(output))
        finally:
            if raised:
                raise raised[0]

    def plan(self) -> list[Row]:
        rows: list[Row] = []
        self._stream(self._library.hr_plan_cases, rows.append)
        return rows

    def run(self, take: Callable[[Row], None]) -> None:
        """It works on another thread, so that this one's signal handlers can interrupt it."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._stream, self._library.hr_run_cases, take).result()

    def interrupt(self) -> None:
        self._library.hr_interrupt(self._handle)

    def close(self) -> None:
        self._library.hr_close(self._handle)
