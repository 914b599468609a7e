"""Runs a function on copies of the harness's buffers, which come and go through the socket."""

import ctypes
import mmap

import torch

from headroom_gpu import torch_cuda
from headroom_gpu.device import Buffer, Launch, Region
from headroom_gpu.plugins import gpu
from headroom_gpu.plugins.marking import Marked
from headroom_gpu.plugins.outcomes import Message, Verdict, outcome_of
from headroom_gpu.plugins.problem import Declared, Problem
from headroom_gpu.simulation import Simulation, simulate

_MAP_NORESERVE = 0x4000
_GUARD_BYTES = 64 << 10
_POISON = 0xFF


class Copy:
    """A buffer in host memory. A pool spans gigabytes, and only its `parts` cost anything."""

    def __init__(self, about: Message) -> None:
        self.name: str = about["name"]
        self.bytes: int = about["bytes"]
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
        self.memory = mmap.mmap(-1, self.bytes + 1, flags)
        self.memory.madvise(mmap.MADV_NOHUGEPAGE)
        starts, sizes = about["extents"][::2], about["extents"][1::2]
        self.extents = [(start, start + size) for start, size in zip(starts, sizes, strict=True)]
        self.parts = [memoryview(self.memory)[start:end] for start, end in self.extents]

    def gaps(self, guard: int = 0) -> list[tuple[int, int]]:
        edges = [-guard, *(edge for extent in self.extents for edge in extent), self.bytes + guard]
        return [gap for gap in zip(edges[::2], edges[1::2], strict=True) if gap[0] < gap[1]]

    def stray_write(self, offset: int) -> Verdict:
        place = f"byte {offset} of '{self.name}', which lies in none of the case's rows or pages"
        return Verdict("fault", f"it wrote {place}", "out-of-bounds")


def _run(problem: Problem) -> None:
    prepared, returned = problem.call()
    problem.check_none_forgotten(problem.deliver(prepared.finish(returned)))


def _map(simulation: Simulation, copy: Copy) -> Buffer:
    device = simulation.device
    pointer = ctypes.addressof(ctypes.c_char.from_buffer(copy.memory))
    buffer = device.map(
        pointer, copy.bytes or 1, written=False, poison=False, name=copy.name, keep=copy.memory
    )
    for start, end in copy.extents:
        device.mark_written(Region(buffer.address + start, end - start))
    return buffer


def _simulate(simulation: Simulation, mark: Marked, request: Message, copies: list[Copy]) -> None:
    device = simulation.device
    buffers = [_map(simulation, copy) for copy in copies]

    def view(tensor: Declared) -> torch.Tensor:
        buffer = buffers[tensor.buffer]
        offset = min(tensor.offset, copies[tensor.buffer].bytes)  # an empty one may lie past it
        made = torch_cuda.tensor_over(buffer, tensor.shape, tensor.dtype, tensor.strides, offset)
        # The function may keep it past this call.
        vars(made.untyped_storage())["_mapping"] = copies[tensor.buffer].memory
        return made

    problem = Problem(mark, request, view)
    _run(problem)
    for name, target in problem.targets.items():
        if target.numel():
            region = torch_cuda.region_of(target)
            device.host_work(f"the check of {name}", 0, [region], [])
            device.require_written(region, f"the check of {name}")
    for copy, buffer in zip(copies, buffers, strict=True):
        for start, end in copy.gaps():
            first = device.first_written(Region(buffer.address + start, 1, (end - start,), (1,)))
            if first is not None:
                raise copy.stray_write(start + first)


def _describe(launch: Launch) -> Message:
    x, y, z = launch.block
    return {
        **{key: launch.resources.get(key) for key in ("shared_bytes", "registers", "spill_bytes")},
        "threads": x * y * z,
        "ptx_target": launch.ptx_target,
        "kernel_hash": launch.kernel_hash,
        "counters": launch.counters,
        "lines": launch.lines or [],
    }


def run_simulated(device: str, mark: Marked, request: Message, copies: list[Copy]) -> Message:
    errors: list[BaseException] = []
    with simulate(device, **request["simulation"]) as simulation:
        simulation.device.prints_findings = False  # the command does, once for all its rows
        try:
            _simulate(simulation, mark, request, copies)
        except BaseException as error:
            errors.append(error)
    # A fault counts even where the function has caught it.
    errors[:0] = simulation.failures
    launches = simulation.launches
    return (outcome_of(errors[0]) if errors else {"status": "pass"}) | {
        "launches": [_describe(launch) for launch in launches if not launch.trial],
        "hazards": simulation.hazards,
        "suppressed": [text for launch in launches for text in launch.suppressed],
    }


def run_on_gpu(mark: Marked, request: Message, copies: list[Copy]) -> Message:
    """For `replay`, whose own process holds the buffers, is not Python, and times nothing."""
    pairs: list[tuple[Copy, torch.Tensor, torch.Tensor]] = []
    for copy in copies:
        size = (copy.bytes + 2 * _GUARD_BYTES,)
        guarded = torch.full(size, _POISON, dtype=torch.uint8, device="cuda")
        host = torch.frombuffer(copy.memory, dtype=torch.uint8)
        for start, end in copy.extents:
            guarded[_GUARD_BYTES + start : _GUARD_BYTES + end] = host[start:end]
        pairs.append((copy, host, guarded))
    _run(Problem(mark, request, gpu.viewer([each[_GUARD_BYTES:] for _, _, each in pairs])))
    for copy, host, guarded in pairs:
        after = guarded.cpu()
        for start, end in copy.extents:
            host[start:end] = after[_GUARD_BYTES + start : _GUARD_BYTES + end]
        for start, end in copy.gaps(_GUARD_BYTES):
            changed = (after[_GUARD_BYTES + start : _GUARD_BYTES + end] != _POISON).nonzero()
            if len(changed):
                raise copy.stray_write(start + int(changed[0]))
    return {"status": "pass"}
