"""`torch.cuda.FloatTensor` and its kin."""

from typing import Any

import torch

from ..context import CUDA, Function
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


def _set_default(original: Function, kind: Any) -> None:
    name = kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
    original(name.replace("torch.cuda.", "torch.") if kind is not torch.Tensor else kind)
    torch.set_default_device(CUDA if name.startswith("torch.cuda.") else None)


def install(patches: Patches) -> None:
    patches.wrap(torch, "set_default_tensor_type", _set_default)
    patches.set(torch.cuda, **_TYPES)
