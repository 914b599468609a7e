"""The ways of naming a device."""

from typing import Any

import torch
from torch.utils._device import DeviceContext

from ..context import CUDA


def require_first(index: int | None) -> None:
    if index is not None and index > 0:
        raise RuntimeError(f"CUDA error: invalid device ordinal {index}; one device is simulated")


def is_device(value: object) -> bool:
    return isinstance(value, (str, torch.device)) or type(value) is int


def parse(value: Any) -> torch.device:
    with torch._C.DisableTorchFunction():
        return torch.device("cuda", value) if isinstance(value, int) else torch.device(value)


def names_cuda(value: object) -> bool:
    if value is CUDA:
        return True
    if not is_device(value) or (device := parse(value)).type != "cuda":
        return False
    require_first(device.index)
    return True


def default_device() -> torch.device | None:
    """From `set_default_device` or `with torch.device(...)`."""
    for mode in reversed(torch.overrides._get_current_function_mode_stack()):  # type: ignore[no-untyped-call]
        if isinstance(mode, DeviceContext):
            return mode.device
    return None
