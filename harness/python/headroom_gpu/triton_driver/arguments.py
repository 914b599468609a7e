"""Turns a launch's Python arguments into the kernel's parameters."""

from __future__ import annotations

import ctypes
import inspect
import operator
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from triton.backends.nvidia.driver import make_tensordesc_arg
from triton.runtime.jit import TensorWrapper

from ..device import Device

# As Triton's own launcher packs them: it cuts bf16 short, and does not round.
_FLOATS: dict[str, Callable[[float], bytes]] = {
    "fp16": struct.Struct("<e").pack,
    "bf16": lambda value: bytes(ctypes.c_float(value))[2:],
    "fp32": lambda value: bytes(ctypes.c_float(value)),
    "f32": lambda value: bytes(ctypes.c_float(value)),
    "fp64": struct.Struct("<d").pack,
}
# Newer versions take the launch's other arguments too, which CUDA's backend ignores.
_UNUSED = (None,) * (len(inspect.signature(make_tensordesc_arg).parameters) - 2)


class Parameters(NamedTuple):
    values: list[int | bytes]  # An integer is as wide as the PTX says.
    names: list[tuple[int, str]]  # An address in each argument's buffer, and the argument's name.

    def packed(self, sizes: Iterable[int]) -> list[bytes]:
        return [
            value if isinstance(value, bytes) else (value % 256**size).to_bytes(size, "little")
            for value, size in zip(self.values, sizes, strict=True)
        ]


def convert(
    device: Device, arguments: Iterable[tuple[str, Any, Any]], descriptor_layouts: Iterable[Any]
) -> Parameters:
    """Each argument is a name, Triton's type and a value."""
    parameters = Parameters([], [])
    layouts = iter(descriptor_layouts)
    for name, kind, value in _flatten(arguments):
        if kind.startswith("*"):
            address = address_of(device, name, value)
            parameters.values.append(address)
            parameters.names.append((address, name))
        elif kind.startswith("tensordesc"):
            address = address_of(device, name, value.base)
            parts = make_tensordesc_arg(value, next(layouts, None), *_UNUSED)
            parameters.values.extend(address if part is value.base else part for part in parts)
            parameters.names.append((address, name))
        elif kind in _FLOATS:
            parameters.values.append(_FLOATS[kind](value))
        else:
            parameters.values.append(operator.index(value))
    return parameters


def _flatten(arguments: Iterable[tuple[str, Any, Any]]) -> Iterator[tuple[str, str, Any]]:
    for name, kind, value in arguments:
        if isinstance(kind, tuple):
            members = enumerate(zip(kind, value, strict=True))
            yield from _flatten((f"{name}[{index}]", *member) for index, member in members)
        elif kind != "constexpr":
            yield name, kind, value


def address_of(device: Device, name: str, pointer: Any) -> int:
    if pointer is None:
        return 0
    if isinstance(pointer, int):
        return pointer
    if isinstance(pointer, TensorWrapper):
        return address_of(device, name, pointer.base)
    if not hasattr(pointer, "data_ptr"):
        raise TypeError(f"Pointer argument must be either uint64 or have data_ptr method: '{name}'")
    if is_tensor(pointer):
        from .. import torch_cuda

        try:
            return torch_cuda.address_of(pointer)
        except ValueError:
            if pointer.data_ptr() == 0:  # A card takes an empty tensor from anywhere.
                return 0
    else:
        address: int = pointer.data_ptr()
        if address == 0 or device.find(address):
            return address
    raise ValueError(f"Pointer argument cannot be accessed from Triton (cpu tensor?): '{name}'")


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)
