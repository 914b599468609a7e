"""libheadroom's private calls, which harness/run/library/python/ defines."""

import ctypes
import functools
import json
import os
import threading
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from headroom_gpu import installation
from headroom_gpu.errors import Fault, Unchecked

# Held for every call. It is re-entrant, since the garbage collector may release a buffer anywhere.
lock = threading.RLock()
# A child gets the simulator as it is between calls, and goes on with its own copy.
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

_POINTER = c_void_p
# These return NULL, or a failure as JSON. Their first argument is the device.
_DEVICE_CALLS: dict[str, list[Any]] = {
    "close": [],
    "map": [_POINTER, c_uint64, c_char_p, _POINTER],
    "release": [c_uint64],
    "buffer_near": [c_uint64, _POINTER],
    "begin_undoable": [],
    "undoable_pages": [_POINTER, c_size_t, _POINTER],
    "undo": [],
    "mark": [_POINTER, c_int],
    "find_element": [_POINTER, c_bool, _POINTER],
    "copy_state": [_POINTER, _POINTER],
    "read_mask": [_POINTER, _POINTER],
    "write_mask": [_POINTER, _POINTER],
    "require_written": [_POINTER, c_char_p],
    "hand_to_host": [_POINTER],
    "host_work": [c_char_p, _POINTER, _POINTER, c_int, c_int],
    "tensor_map": [_POINTER, c_int, c_uint32, *[_POINTER] * 4, c_int, c_bool, _POINTER],
    "create_stream": [_POINTER],
    "destroy_stream": [_POINTER],
    "create_event": [_POINTER],
    "destroy_event": [_POINTER],
    "record_event": [_POINTER, _POINTER],
    "wait_event": [_POINTER, _POINTER],
    "synchronize": [],
    "synchronize_stream": [_POINTER],
    "synchronize_event": [_POINTER],
    "load_module": [c_char_p, _POINTER],
    "find_function": [_POINTER, c_char_p, _POINTER],
    "start_launch": [_POINTER] * 7,
}
_OTHER_CALLS: dict[str, tuple[Any, list[Any]]] = {
    "find_card": (c_char_p, [c_char_p, _POINTER]),
    "open": (
        c_char_p,
        [c_char_p, c_bool, c_int, c_int, _POINTER, _POINTER, c_bool, c_int, _POINTER],
    ),
    "suppression": (c_char_p, [_POINTER, c_int]),
    "hazard_key": (c_uint64, [c_char_p]),
    "parameter_bytes": (c_size_t, [_POINTER, c_int]),
    "await_launch": (c_bool, [_POINTER]),
    "end_launch": (c_char_p, [_POINTER]),
}


@functools.cache
def load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(installation.library()))
    of_device = {name: (c_char_p, [_POINTER, *rest]) for name, rest in _DEVICE_CALLS.items()}
    for name, (result, arguments) in (of_device | _OTHER_CALLS).items():
        function = getattr(library, f"hr_py_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def text(value: str) -> bytes:
    """As a C string, which would end early at a NUL."""
    if "\0" in value:
        raise ValueError(f"{value[:80]!r} holds a NUL character")
    return value.encode(errors="surrogateescape")


def texts(values: list[str]) -> "ctypes.Array[c_char_p]":
    """As a list that ends with NULL."""
    return (c_char_p * (len(values) + 1))(*map(text, values))


def exception(failure: bytes | str, prefix: str = "") -> Exception:
    """What a call's failure is in Python. `prefix` goes before its reason."""
    fields = json.loads(failure)
    status, reason, kernel = fields["status"], prefix + fields["reason"], fields["kernel"]
    if status == "invalid":
        return ValueError(reason)
    if status == "no-memory":
        return MemoryError(reason)
    if status == "unchecked":
        return Unchecked(reason, kernel=kernel)
    kind = fields["fault"] or status
    return Fault(f"{kind}: {reason}", kind, kernel=kernel)
