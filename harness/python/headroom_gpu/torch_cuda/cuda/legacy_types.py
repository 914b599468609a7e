"""`torch.cuda.FloatTensor` and its kin."""

from typing import Any

import torch

from ..context import CUDA
from ..patches import Patches

_NAMES = "BFloat16 Bool Byte Char Double Float Half Int Long Short".split()


class _TensorType(type):
    dtype: torch.dtype
    is_cuda = True

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, torch.Tensor) and value.is_cuda and value.dtype is cls.dtype

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return torch.empty(0, dtype=cls.dtype, device=CUDA).new(*args, **kwargs)


_TYPES = {
    name: _TensorType(name, (), {"dtype": getattr(torch, name).dtype, "__module__": "torch.cuda"})
    for name in (f"{name}Tensor" for name in _NAMES)
}


def install(patches: Patches) -> None:
    patches.set(torch.cuda, **_TYPES)
