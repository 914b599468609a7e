"""Triton's view of the simulated device."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from triton.backends.nvidia.driver import CudaDriver

from ..device.tensor_maps import MAP_DTYPES
from ..errors import Unchecked
from . import loading
from .launcher import Launcher

if TYPE_CHECKING:
    from ..simulation import Simulation

# By CUtensorMapDataType. The simulator moves the flush-to-zero kinds as it does the others.
_MAP_ELEMENTS = {**MAP_DTYPES, 10: "f32", 12: "tf32"}


class SimulatedDriver(CudaDriver):  # type: ignore[misc]
    """It is a CudaDriver because Inductor replaces any other kind."""

    def __init__(self, simulation: Simulation) -> None:  # CudaDriver's would compile C.
        self._device = simulation.device
        self.utils = _Utilities(simulation)
        self.launcher_cls = Launcher

    @staticmethod
    def is_active() -> bool:
        return True

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: Any) -> None:
        _require_first(device)

    def get_device_capability(self, device: Any = None) -> tuple[int, int]:
        return self._device.card.capability

    def get_current_stream(self, device: Any = None) -> int:
        if sys.modules.get("torch") is None:
            return 0
        from .. import torch_cuda

        return torch_cuda.current_stream()

    def get_empty_cache_for_benchmark(self) -> NoReturn:
        """Other benchmarks than `do_bench` ask for this, after a first call that is checked."""
        self._device.fail(Unchecked("this benchmark needs a GPU: the simulator gives no times"))


def _require_first(device: Any) -> None:
    if getattr(device, "index", device) not in (0, None) and not isinstance(device, str):
        raise RuntimeError(f"Triton Error [CUDA]: invalid device ordinal {device}")


class _Utilities:
    """What Triton's `driver.c` offers."""

    load_binary = staticmethod(loading.load_binary)

    def __init__(self, simulation: Simulation) -> None:
        self._device = simulation.device

    def get_device_properties(self, device: int) -> dict[str, int]:
        _require_first(device)
        card = self._device.card
        return {
            "max_shared_mem": card.shared_per_block,
            "max_num_regs": card.registers_per_multiprocessor,
            "multiprocessor_count": card.multiprocessors,
            "warpSize": 32,
            # Performance models divide by these. Nobody will take a 1 for a card's figure.
            "sm_clock_rate": 1,
            "mem_clock_rate": 1,
            "mem_bus_width": 1,
        }

    def cuOccupancyMaxActiveClusters(self, function: object, shared: int, size: int) -> int:
        return self._device.card.multiprocessors // size

    def unload_module(self, module: object) -> None:
        """Only a real card's module comes here, and it stays loaded."""

    def set_printf_fifo_size(self, size: int) -> None:
        """The simulator loses no output."""

    def is_stream_capturing(self, stream: int) -> bool:
        capture = self._device.capture
        return capture is not None and capture.has(stream)

    def fill_tma_descriptor_tiled(
        self,
        address: int,
        swizzle: int,
        element_bytes: int,
        element_type: int,
        block: Sequence[int],
        shape: Sequence[int],
        strides: Sequence[int],
        nan_padding: int,
    ) -> bytes:
        if element_type not in _MAP_ELEMENTS:
            self._device.fail(
                Unchecked(f"tensor descriptors of type {element_type} are not simulated")
            )
        try:
            return self._device.tensor_map(
                address,
                _MAP_ELEMENTS[element_type],
                list(reversed(shape)),
                [stride * element_bytes for stride in reversed(strides[:-1])],
                list(reversed(block)),
                swizzle_bytes=16 << swizzle if swizzle else 0,
                fill_nan=bool(nan_padding),
            )
        except ValueError as error:
            raise RuntimeError(f"Triton Error [CUDA]: invalid tensor descriptor: {error}") from None

    fill_tma_descriptor = fill_tma_descriptor_tiled  # Its name in Triton 3.5.

    def fill_tma_descriptor_im2col(self, *_arguments: object) -> NoReturn:
        self._device.fail(Unchecked("im2col tensor descriptors are not simulated"))
