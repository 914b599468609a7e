"""Holds a call's outputs to the library's float64 reference and tolerance."""

import math
import re
from collections.abc import Mapping

import torch
from torch import Tensor

from headroom_gpu import torch_cuda
from headroom_gpu.ops.calls import native
from headroom_gpu.ops.calls.call import Call
from headroom_gpu.ops.calls.tensors import is_simulated, on_host, require_tensor

__tracebackhide__ = True


def require_outputs(given: Mapping[str, Tensor | None], wanted: Mapping[str, Tensor]) -> None:
    """`wanted` has the right shapes and dtypes. Only `out` may not be left out."""
    for name, tensor in given.items():
        if tensor is None and name != "out":
            continue
        require_tensor(name, tensor)
        assert tensor is not None
        right = wanted[name]
        if tensor.shape != right.shape:
            raise AssertionError(f"{name} has shape {list(tensor.shape)}, not {list(right.shape)}")
        if tensor.dtype != right.dtype:
            raise AssertionError(f"{name} is {tensor.dtype}, not {right.dtype}")
        if is_simulated(tensor) and (place := torch_cuda.first_unwritten(tensor)) is not None:
            raise AssertionError(f"{name}{list(place)} was never written")


def hollow(tensor: Tensor) -> Tensor:
    """Its shape and dtype with no memory, from which to find those of the outputs."""
    return torch.empty(tensor.shape, dtype=tensor.dtype, device="meta")


def judge(
    call: Call,
    outputs: Mapping[str, Tensor | None],
    tolerance: float,
    reference_flops: float | None,
    hint: str = "",
) -> float:
    """Returns the worst row's error over its tolerance, or raises if that is above 1."""
    if not 0 < tolerance < math.inf:
        raise ValueError(f"tolerance is {tolerance}; it must be a finite factor above 0")
    if reference_flops is not None and not reference_flops > 0:
        raise ValueError(f"reference_flops is {reference_flops}; it must be above 0")
    tensors = call.given() | {name: each for name, each in outputs.items() if each is not None}
    hosts = {name: on_host(tensor) for name, tensor in tensors.items()}
    hosts |= {name: indices.read() for name, indices in call.indices.items()}
    reply = native.request(
        "judge",
        call.op,
        call.options,
        hosts,
        hosts=hosts,
        tolerance=float(tolerance),
        reference_flops=min(float(reference_flops or 0), 1e300),
    )
    ratio: float | None = reply["error_over_tolerance"]  # JSON has no infinity
    if ratio is None or reply["wrong"]:
        size = "without bound" if ratio is None else f"{ratio:.3g} times the tolerance"
        raise AssertionError(f"{_in_users_terms(reply['worst'])}. Its error is {size}{hint}")
    return ratio


def _in_users_terms(worst: str) -> str:
    """The library words it for a replay file, whose own tensors are the "expected" ones."""
    worst = re.sub(r": expected (\S+), actual (\S+)", r" is \1 where float64 gives \2,", worst)
    worst = re.sub(r"(?:query|key) (\d+), (head \d+)", r"\2, position \1", worst)
    return worst.replace("sequence", "batch").replace("token", "position").replace("-nan", "nan")
