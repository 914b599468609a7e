"""Runs a call on its tensors' device: a GPU, or the simulated one."""

import ctypes
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import torch
from torch import Tensor

from headroom_gpu import simulation, torch_cuda
from headroom_gpu.device import Device, Kernel
from headroom_gpu.ops.calls import native
from headroom_gpu.ops.calls.call import Call
from headroom_gpu.ops.calls.tensors import is_simulated

__tracebackhide__ = True

_VECTOR = 8  # kernels load rows by this many elements


def launch(call: Call, outputs: Mapping[str, Tensor]) -> None:
    inputs = call.given()
    device = _device_of(inputs, {name: each.given for name, each in call.indices.items()})
    hosts = _indices_to_plan_for(call, inputs)
    for name, indices in call.indices.items():
        inputs[name] = indices.given if indices.given.is_cuda else _sent(indices.given, device)
    tensors = {name: _as_kernels_take(tensor) for name, tensor in inputs.items()} | dict(outputs)
    running = simulation.current()
    if running is None:
        with torch.cuda.device(device):
            stream = torch.cuda.current_stream().cuda_stream
            _request(call, tensors, hosts, Tensor.data_ptr, f"gpu:{device.index}", stream)
    else:
        plan = _request(call, tensors, hosts, torch_cuda.address_of, running.device.card.id, 0)
        _simulate(running.device, plan, tensors)


def kernels_take(tensor: Tensor) -> bool:
    """Whether its rows are dense, and aligned where they are wide enough to load as vectors."""
    if tensor.shape[-1] > 1 and tensor.stride(-1) != 1:
        return False
    steps = [step for size, step in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
    return tensor.shape[-1] % _VECTOR != 0 or (
        tensor.data_ptr() % min(16, _VECTOR * tensor.element_size()) == 0
        and all(step % _VECTOR == 0 for step in steps[:-1])
    )


def _as_kernels_take(tensor: Tensor) -> Tensor:
    return tensor if kernels_take(tensor) else tensor.clone(memory_format=torch.contiguous_format)


def _sent(tensor: Tensor, device: torch.device) -> Tensor:
    """Through a pinned copy, so that nothing waits and the caller may change `tensor` at once."""
    pinned = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
    return pinned.copy_(tensor).to(device, non_blocking=True)


def _device_of(inputs: Mapping[str, Tensor], indices: Mapping[str, Tensor]) -> torch.device:
    first, lead = next(iter(inputs.items()))
    for name, tensor in {**inputs, **indices}.items():
        if tensor.device != lead.device and not (name in indices and tensor.device.type == "cpu"):
            raise ValueError(f"{name} is on {tensor.device}, but {first} is on {lead.device}")
    if not (is_simulated(lead) if simulation.current() else lead.is_cuda):
        raise ValueError(
            f"{first} is on {lead.device}, and Headroom's kernels need a GPU. With none, make the "
            'tensors with device="cuda" inside `with headroom_gpu.simulate("9.0"):`'
        )
    return lead.device


def _indices_to_plan_for(call: Call, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The simulator plans as a GPU does, though it also checks the real values."""
    on_device = any(indices.given.is_cuda for indices in call.indices.values())
    running = simulation.current()
    if not on_device or (running and not running.device.capture):
        values = {name: indices.read() for name, indices in call.indices.items()}
        if not on_device:
            return values
        native.request("check", call.op, call.options, {**inputs, **values}, hosts=values)
    return {name: each.assumed for name, each in call.indices.items() if each.assumed is not None}


def _request(
    call: Call,
    tensors: dict[str, Tensor],
    hosts: Mapping[str, Tensor],
    address_of: Callable[[Tensor], int],
    device: str,
    stream: int,
) -> dict[str, Any]:
    """Adds the workspace to `tensors`, if the plan needs one."""
    addresses = {name: address_of(tensor) for name, tensor in tensors.items()}

    def ask(workspace: int = 0, workspace_bytes: int = 0) -> dict[str, Any]:
        return native.request(
            "launch",
            call.op,
            call.options,
            tensors,
            hosts=hosts,
            unread=call.indices.keys() - hosts.keys(),
            addresses=addresses,
            device=device,
            stream=stream,
            workspace=workspace,
            workspace_bytes=workspace_bytes,
        )

    reply = ask()
    if size := reply["workspace_bytes"]:
        workspace = next(iter(tensors.values())).new_empty(size, dtype=torch.uint8)
        reply = ask(address_of(workspace), size)
        tensors["workspace"] = workspace
    return reply


def _simulate(device: Device, plan: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    if plan["zeroed_bytes"]:
        tensors["workspace"][: plan["zeroed_bytes"]].zero_()
    names = [(torch_cuda.address_of(each), name) for name, each in tensors.items() if each.numel()]
    for step in plan["launches"]:
        arguments = [
            bytes.fromhex(each) if isinstance(each, str) else device.tensor_map(**each)
            for each in step["arguments"]
        ]
        device.launch(
            _kernel(step["ptx"], step["entry"], step.get("registers"), step.get("spill_bytes")),
            step["grid"],
            step["block"],
            arguments,
            shared_bytes=step["shared_bytes"],
            stream=torch_cuda.current_stream(),
            cluster=step.get("cluster"),
            dependent=step["dependent"],
            names=names,
        )


@cache
def _kernel(ptx: int, entry: str, registers: int | None, spill_bytes: int | None) -> Kernel:
    text = ctypes.string_at(ptx).decode()
    return Kernel(text, entry, registers=registers, spill_bytes=spill_bytes)
