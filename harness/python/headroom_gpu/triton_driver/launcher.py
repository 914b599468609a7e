"""What `CompiledKernel.run` is: one launch of one compiled kernel."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from triton.runtime import _allocation, driver

from ..device import Device
from ..errors import Fault, Unchecked
from ..simulation import current
from .arguments import Parameters, convert
from .autotune.rounding import note_launch
from .loading import Function
from .source_lines import quote_lines

__tracebackhide__ = True

_Hook = Callable[[Any], object] | None


class Launcher:
    """It belongs to no simulation, since Triton keeps it for as long as the compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._metadata = metadata
        self._names = [str(name) for name in source.signature]
        self._kinds = list(source.signature.values())
        self._cluster = tuple(getattr(metadata, "cluster_dims", (metadata.num_ctas, 1, 1)))
        self._descriptor_layouts = getattr(metadata, "tensordesc_meta", None) or ()

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: Function,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: _Hook,
        exit_hook: _Hook,
        *arguments: object,
    ) -> None:
        device = self._device()
        if len(arguments) != len(self._names):
            raise TypeError(
                f"kernel {self._metadata.name} takes {len(self._names)} arguments, "
                f"constexprs included ({len(arguments)} given)"
            )
        grid = [operator.index(n) * size for n, size in zip((x, y, z), self._cluster, strict=True)]
        if any(not -(2**31) <= extent < 2**31 for extent in grid):
            raise OverflowError(f"the grid {(x, y, z)} does not fit in signed 32-bit integers")
        blocks = math.prod(grid)
        scratch = self._scratch(blocks, stream)
        if enter_hook is not None:
            enter_hook(launch_metadata)
        typed = [*zip(self._names, self._kinds, arguments, strict=True), *scratch]
        parameters = convert(device, typed, self._descriptor_layouts)
        if blocks > 0:
            note_launch(function.triton_ir)
            try:
                self._launch(device, function, grid, stream, parameters)
            except (Fault, Unchecked) as error:
                error.args = (
                    error.args[0] + quote_lines(str(error), function.ptx),
                    *error.args[1:],
                )
                raise
        if exit_hook is not None:
            exit_hook(launch_metadata)

    def _device(self) -> Device:
        simulation = current()
        name, target = self._metadata.name, self._metadata.target.arch
        if simulation is None:
            raise RuntimeError(f"kernel {name} was loaded by a simulation, which has ended")
        # The PTX might run, but a card is given only the cubin.
        cc = simulation.device.card.cc
        if target != cc and not (target // 10 == cc // 10 and target < min(cc, 90)):
            raise RuntimeError(
                "Triton Error [CUDA]: no kernel image is available for execution on the device: "
                f"kernel {name} was compiled for sm_{target}, and this is sm_{cc}"
            )
        return simulation.device

    def _scratch(self, blocks: int, stream: int) -> list[tuple[str, str, object]]:
        """The two parameters that Triton adds to every kernel."""
        metadata = self._metadata
        memory = profile = None
        if metadata.global_scratch_size:
            size = blocks * metadata.global_scratch_size
            memory = _allocation._allocator.get()(size, metadata.global_scratch_align, stream)
        if metadata.profile_scratch_size:
            allocate = _allocation._profile_allocator.get()
            if isinstance(allocate, _allocation.NullAllocator):
                allocate = getattr(driver.active, "allocate_default_profile_scratch", allocate)
            size = blocks * metadata.profile_scratch_size
            profile = allocate(size, metadata.profile_scratch_align, stream)
        return [("global scratch", "*i8", memory), ("profile scratch", "*i8", profile)]

    def _launch(
        self, device: Device, function: Function, grid: list[int], stream: int, given: Parameters
    ) -> None:
        metadata = self._metadata
        sizes = device.load(function.kernel)
        if len(sizes) != len(given.values):
            device.fail(
                Unchecked(
                    f"kernel {metadata.name} has {len(sizes)} parameters, and its signature "
                    f"accounts for {len(given.values)}: this Triton passes some that are not known"
                )
            )
        device.launch(
            function.kernel,
            grid,
            32 * metadata.num_warps,
            given.packed(sizes),
            shared_bytes=metadata.shared,
            stream=stream,
            cluster=self._cluster if metadata.num_ctas > 1 else None,
            cooperative=metadata.launch_cooperative_grid,
            dependent=metadata.launch_pdl,
            names=given.names,
        )
