"""Notices kernels that went past the simulator, to a real GPU.

CuPy and its like call NVIDIA's driver themselves. With no GPU they raise; with one they would pass
unchecked.
"""

import ctypes
import os
import sys

from headroom_gpu.errors import Unchecked

_LIBRARIES = ("cupy", "cutlass", "numba.cuda", "pycuda", "tilelang", "warp")


class Watch:
    """Only the start of the GPU's use can be seen, so this finds something at most once."""

    def __init__(self) -> None:
        self._has_seen = _gpu_is_in_use()

    def findings(self) -> list[Unchecked]:
        names = [name for name in _LIBRARIES if name in sys.modules]
        if self._has_seen or not names or not _gpu_is_in_use():
            return []
        self._has_seen = True
        message = f"a real GPU was used: kernels of {' or '.join(names)} are not simulated"
        return [Unchecked(message)]


def _gpu_is_in_use() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    count, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    driver.cuDeviceGetCount(ctypes.byref(count))  # stays 0 until the driver has been started
    for device in range(count.value):
        driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(is_active))
        if is_active:
            return True
    return False
