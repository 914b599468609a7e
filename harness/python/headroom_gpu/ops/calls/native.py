"""Requests to the library. harness/run/library/python/operators/call.h defines them."""

import ctypes
import json
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Literal

from torch import Tensor

from headroom_gpu.device import library
from headroom_gpu.errors import Unchecked
from headroom_gpu.ops.calls.tensors import DTYPE_NAMES

__tracebackhide__ = True

_ERRORS = {"value": ValueError, "type": TypeError, "unchecked": Unchecked, "runtime": RuntimeError}


def request(
    action: Literal["check", "launch", "judge"],
    op: str,
    options: Mapping[str, object],
    tensors: Mapping[str, Tensor],
    *,
    hosts: Mapping[str, Tensor],
    unread: Collection[str] = (),
    addresses: Mapping[str, int] | None = None,
    **settings: object,
) -> dict[str, Any]:
    """`hosts` are dense CPU copies of the tensors that the library has to read. It reads all
    indices but the `unread`, on whose values the op's plans do not depend."""
    metadata = {name: str(value) for name, value in options.items() if value is not None}
    described = {
        name: {
            "dtype": DTYPE_NAMES[tensor.dtype],
            "shape": tensor.shape,
            "strides": tensor.stride(),
            "address": addresses[name] if addresses else 0,
            "host": hosts[name].data_ptr() if name in hosts else 0,
            "unread": name in unread,
        }
        for name, tensor in tensors.items()
    }
    text = json.dumps({"__metadata__": {"op": op, **metadata}, "tensors": described, **settings})
    pointer = _function(action, ctypes.c_char_p)(text.encode())
    if not pointer:
        raise MemoryError
    reply: dict[str, Any] = json.loads(ctypes.string_at(pointer))
    _function("free", ctypes.c_void_p)(pointer)
    if "error" in reply:
        raise _ERRORS[reply["error"]](reply["message"].removeprefix("metadata: "))
    return reply


@cache
def _function(action: str, parameter: type) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_void_p, parameter)((f"hr_py_op_{action}", library.load()))
