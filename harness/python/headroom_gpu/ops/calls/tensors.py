"""Checks of the tensors that users give, and their copies on the host."""

import torch
from torch import Tensor

from headroom_gpu import simulation, torch_cuda

DTYPE_NAMES = {
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float8_e4m3fn: "e4m3",
    torch.float8_e5m2: "e5m2",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.int32: "i32",
    torch.uint8: "u8",
}
_16_BITS = (torch.float16, torch.bfloat16)


def require_tensor(name: str, tensor: object) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError(f"{name} must be a dense tensor, neither sparse nor nested")


def require_axes(name: str, tensor: Tensor, axes: str) -> None:
    """`axes` names them, as "batch, heads"."""
    require_tensor(name, tensor)
    if tensor.dim() != axes.count(",") + 1:
        raise ValueError(f"{name} has shape {list(tensor.shape)}; it must be [{axes}]")


def require_shape(name: str, tensor: Tensor, *shape: int) -> None:
    require_tensor(name, tensor)
    if tensor.shape != shape:
        raise ValueError(f"{name} has shape {list(tensor.shape)}; the others imply {list(shape)}")


def require_16_bits(name: str, tensor: Tensor) -> None:
    if tensor.dtype not in _16_BITS:
        raise TypeError(f"{name} is {tensor.dtype}; it must be torch.float16 or torch.bfloat16")


def per_head(name: str, tensor: Tensor | None, heads: int) -> Tensor | None:
    """Kernels take these as float32, which holds a model's 16-bit parameters exactly."""
    if tensor is None:
        return None
    require_shape(name, tensor, heads)
    return tensor.float() if tensor.dtype in _16_BITS else tensor


def is_simulated(tensor: Tensor) -> bool:
    return simulation.current() is not None and torch_cuda.is_on_device(tensor)


def on_host(tensor: Tensor) -> Tensor:
    """Dense, on the CPU. What a simulated device has not written is poisoned."""
    host = torch_cuda.to_host(tensor) if is_simulated(tensor) else tensor.detach().cpu()
    return host.resolve_neg().contiguous()
