"""Times a Python call with Headroom's own timing code (harness/devices/timing/bridge.h)."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

_REALS = ["noise", "roofline_share", "peak_tflops", "peak_gbps"]
_COUNTS = ["clock_mhz", "dropped_samples", "throttle_reasons"]
_Enqueue = ctypes.CFUNCTYPE(ctypes.c_bool)


class _Result(ctypes.Structure):
    _fields_ = [
        ("status", ctypes.c_char_p),
        ("fault", ctypes.c_char_p),
        ("reason", ctypes.c_char_p),
        ("samples_us", ctypes.POINTER(ctypes.c_float)),
        ("sample_count", ctypes.c_int64),
        ("median_us", ctypes.c_double),
        *[(name, ctypes.c_double) for name in _REALS],
        *[(name, ctypes.c_int64) for name in _COUNTS],
    ]


class Timer:
    """Holds one GPU's ceilings. Work to be timed must be queued on `stream`."""

    def __init__(self, library: Path, ordinal: int, min_seconds: float, max_seconds: float):
        self._library = ctypes.CDLL(str(library.absolute()))
        self._library.bridge_open.restype = ctypes.c_char_p
        stream = ctypes.c_void_p()
        failure = self._library.bridge_open(
            ordinal,
            ctypes.c_double(min_seconds),
            ctypes.c_double(max_seconds),
            ctypes.byref(stream),
        )
        if failure:
            raise OSError(failure.decode(errors="replace"))
        self.stream = stream.value

    def measure(
        self, call: Callable[[], object], flops: float, size: float, synchronizes: bool = False
    ) -> dict[str, Any]:
        """Returns the keys of a result row that say how the timing went."""
        raised: list[BaseException] = []

        def enqueue() -> bool:
            try:
                call()
            except BaseException as error:  # it cannot pass through the C code
                raised.append(error)
            return not raised

        result = _Result()
        self._library.bridge_measure(
            _Enqueue(enqueue),
            ctypes.c_double(flops),
            ctypes.c_double(size),
            ctypes.c_bool(synchronizes),
            ctypes.byref(result),
        )
        if raised:
            raise raised[0]
        if result.fault == b"deadlock" and not synchronizes:
            # Unlike a plugin, a peer never promised not to wait, and any release may begin to.
            return self.measure(call, flops, size, synchronizes=True)
        if result.status != b"pass":
            return {
                "status": result.status.decode(),
                "fault": result.fault.decode() or None,
                "reason": result.reason.decode(errors="replace"),
            }
        note = "it waits for the device, so its time includes the host's part of the call"
        return {
            "reason": note if synchronizes else "",
            "time_us": result.median_us,
            "samples_us": result.samples_us[: result.sample_count],
            "timing": {"mode": "cold"} | {name: getattr(result, name) for name in _REALS + _COUNTS},
        }
