"""Parts of PyTorch that call CUDA from C++, past both modes: the profiler, and `DataParallel`."""

import warnings
from typing import Any

import torch
from torch import Tensor

from ..context import CUDA, Function
from ..patches import Patches


def _profile(original: Function, profile: Any, *args: Any, **kwargs: Any) -> None:
    if kwargs.get("use_device") == "cuda" or kwargs.pop("use_cuda", False):
        warnings.warn("headroom: a profile has only the CPU's events, and no kernels", stacklevel=1)
        kwargs.update(use_device=None, use_cpu=True)
    original(profile, *args, **kwargs)


def _scatter(tensor: Tensor, *_: object) -> list[Tensor]:
    return [tensor.to(CUDA)]  # there is one device


def install(patches: Patches) -> None:
    patches.wrap(torch.autograd.profiler.profile, "__init__", _profile)
    patches.set(torch._C, _scatter=_scatter)
