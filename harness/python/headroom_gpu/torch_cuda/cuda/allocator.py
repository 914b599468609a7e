"""Memory figures: the bytes of live device storages. Nothing is cached, so none is in reserve."""

import types
from typing import Any

import torch

from ..context import device
from ..patches import Patches
from ..tensors.memory import Usage


def _statistics(index: int) -> dict[str, Any]:
    figures = {
        "current": Usage.current,
        "peak": Usage.peak,
        "allocated": Usage.allocated,
        "freed": Usage.allocated - Usage.current,
    }
    names = ("allocated_bytes", "reserved_bytes", "active_bytes")
    return {name: {"all": figures} for name in names}


def _free_and_total(index: int) -> tuple[int, int]:
    total = device().card.memory_bytes
    return total - Usage.current, total


def _reset_peak(index: int) -> None:
    Usage.peak = Usage.current


def _reset_totals(index: int) -> None:
    Usage.allocated = Usage.current


def _summary(*args: object, **kwargs: object) -> str:
    return f"Simulated device: {Usage.current} bytes allocated, and {Usage.peak} at the peak\n"


def install(patches: Patches) -> None:
    _reset_peak(0)
    patches.set(
        torch._C,
        _cuda_memoryStats=_statistics,
        _cuda_resetPeakMemoryStats=_reset_peak,
        _cuda_resetAccumulatedMemoryStats=_reset_totals,
        _cuda_emptyCache=lambda: None,
        _cuda_getAllocatorBackend=lambda: "native",
        _cuda_setMemoryFraction=lambda fraction, index: None,
        _accelerator_isAllocatorInitialized=lambda: True,
        _accelerator_getDeviceStats=_statistics,
        _accelerator_getMemoryInfo=_free_and_total,
        _accelerator_resetPeakStats=_reset_peak,
        _accelerator_resetAccumulatedStats=_reset_totals,
        _accelerator_emptyCache=lambda: None,
    )
    runtime = types.SimpleNamespace(
        cudaMemGetInfo=_free_and_total,
        cudaProfilerStart=lambda: 0,
        cudaProfilerStop=lambda: 0,
        cudaError=types.SimpleNamespace(success=0),
    )
    patches.set(torch._C, _cudart=runtime)
    patches.set(torch.cuda, _cudart=runtime, memory_summary=_summary)
