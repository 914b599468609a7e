"""Turns a compiled Triton kernel into one that the simulator can launch."""

from __future__ import annotations

import re
import subprocess
import tempfile
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

from triton import knobs
from triton.compiler import CompiledKernel

from ..device import Kernel
from .patches import replaced
from .source_lines import with_true_lines

# The same on every architecture that Triton compiles for.
_MAX_THREADS = 1024
_SCHEDULERS = 4
_REGISTERS_PER_SCHEDULER = 16384
_REGISTER_GRANULE = 8

_being_loaded: ContextVar[Any] = ContextVar("being_loaded")


class Function(int):
    """Stands for a CUfunction, which Triton and its users take for an integer."""

    kernel: Kernel
    ptx: str
    triton_ir: str | None


def loading_ptx() -> AbstractContextManager[None]:
    """Triton hands `load_binary` only the cubin, so this lets it see the whole compiled kernel."""
    load = CompiledKernel._init_handles

    def load_simulated(compiled: Any) -> None:
        if compiled.module is not None:
            return
        token = _being_loaded.set(compiled)
        try:
            load(compiled)
        finally:
            _being_loaded.reset(token)
            # Or Triton would later ask a real driver to unload it.
            compiled._module_pid = None

    return replaced(CompiledKernel, "_init_handles", load_simulated)


def load_binary(
    name: str, cubin: bytes, shared: int, device: int
) -> tuple[Function, Function, int, int, int]:
    """Returns the module, the function, its registers, its spilled words and its most threads."""
    compiled = _being_loaded.get()
    registers, local_bytes = _resource_usage(cubin, name)
    function = Function(id(compiled))
    function.ptx = with_true_lines(compiled.asm["ptx"])
    function.triton_ir = compiled.asm.get("ttir")
    function.kernel = Kernel(function.ptx, name, registers=registers, spill_bytes=local_bytes)
    per_warp = 32 * _REGISTER_GRANULE * -(-registers // _REGISTER_GRANULE)
    threads = 32 * _SCHEDULERS * (_REGISTERS_PER_SCHEDULER // per_warp)
    return function, function, registers, local_bytes // 4, min(threads, _MAX_THREADS)


def _resource_usage(cubin: bytes, name: str) -> tuple[int, int]:
    """A thread's registers and bytes of local memory, as ptxas recorded them."""
    command = [knobs.nvidia.cuobjdump.path, "-res-usage"]
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        report = subprocess.check_output([*command, file.name], text=True)
    usage = re.search(rf"Function {re.escape(name)}:\s+REG:(\d+) STACK:(\d+)", report)
    if not usage:
        raise RuntimeError(f"cuobjdump gives no resources for kernel {name}:\n{report}")
    return int(usage[1]), int(usage[2])
