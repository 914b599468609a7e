"""A call of an op, with the names and shapes that its replay file would have."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from headroom_gpu.ops.calls.tensors import DTYPE_NAMES, on_host, require_axes, require_tensor


@dataclass(frozen=True)
class Indices:
    """Lengths or page ids as int32, or a mask as bytes. Reading them from a GPU would wait for it,
    so a launch with any on the device is planned for `assumed`: CPU values for the most work that
    they may ask."""

    given: Tensor
    assumed: Tensor | None  # None where no plan depends on the values
    longest: tuple[str, int] | None = None  # a keyword that bounds the lengths, and its value

    def read(self) -> Tensor:
        values = on_host(self.given)
        if self.longest and (found := int(values.diff().max())) > self.longest[1]:
            raise ValueError(f"{self.longest[0]} is {self.longest[1]}, but a sequence has {found}")
        return values


@dataclass(frozen=True)
class Call:
    op: str
    inputs: Mapping[str, Tensor | None]  # None where an optional one is left out
    options: Mapping[str, object]  # None for the op's default
    indices: Mapping[str, Indices] = field(default_factory=dict)
    packed: Collection[str] = ()  # the inputs that may be bytes

    def given(self) -> dict[str, Tensor]:
        tensors = {name: tensor for name, tensor in self.inputs.items() if tensor is not None}
        for name, tensor in tensors.items():
            require_tensor(name, tensor)
            is_packed = name in self.packed and tensor.dtype == torch.uint8
            if tensor.dtype not in DTYPE_NAMES or not (tensor.is_floating_point() or is_packed):
                raise TypeError(f"{name} is {tensor.dtype}, which {self.op} does not take")
        return tensors


def as_int32(name: str, tensor: Tensor) -> Tensor:
    if tensor.dtype == torch.int64:  # clamped, so that a bad value cannot wrap to a good one
        return tensor.clamp(-(2**31), 2**31 - 1).int()
    if tensor.dtype != torch.int32:
        raise TypeError(f"{name} is {tensor.dtype}; it must be torch.int32 or torch.int64")
    return tensor


def batch_of(name: str, cu_seqlens: Tensor) -> int:
    require_axes(name, cu_seqlens, "batch + 1")
    if cu_seqlens.shape[0] < 2:
        raise ValueError(f"{name} must have at least two entries: 0, and each sequence's end")
    return cu_seqlens.shape[0] - 1


def ragged_ends(name: str, ends: Tensor, total: int, keyword: str, longest: int | None) -> Indices:
    """Cumulative lengths of `total` tokens. The user may bound them with `keyword`=`longest`."""
    batch = batch_of(name, ends)
    bound = total if longest is None else min(longest, total)
    if batch * bound < total:
        raise ValueError(f"{keyword} is {longest}, too few for {total} tokens in {batch} sequences")
    assumed = (torch.arange(batch + 1, device="cpu") * bound).clamp(max=total).int()
    checked = None if longest is None else (keyword, longest)
    return Indices(as_int32(name, ends), assumed, checked)


def even_ends(batch: int, length: int, device: torch.device) -> Indices:
    """Cumulative lengths that are made on the device, as a CUDA graph needs."""
    if batch == 0:
        raise ValueError("the batch is empty")
    given, assumed = (
        torch.arange(batch + 1, dtype=torch.int32, device=where) * length
        for where in (device, "cpu")
    )
    return Indices(given, assumed)
