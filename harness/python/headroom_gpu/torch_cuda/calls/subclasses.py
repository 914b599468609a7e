"""`MySubclass(3, 4)`, which PyTorch cannot construct while any mode sees its operators."""

from typing import Any

import torch
from torch import Tensor

from ..patches import Patches

_Base: Any = torch._C.TensorBase


def _new(cls: type[Tensor], *args: Any, **kwargs: Any) -> Any:
    if cls is Tensor:
        return _Base.__new__(cls, *args, **kwargs)
    with torch._C._DisableTorchDispatch():
        return _Base.__new__(cls, *args, **kwargs)


def install(patches: Patches) -> None:
    patches.set(Tensor, __new__=staticmethod(_new))
