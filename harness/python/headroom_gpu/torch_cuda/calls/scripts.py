"""TorchScript, whose interpreter calls operators without passing through Python."""

from typing import Any

import torch

from ..context import Call, Function, run_as
from ..patches import Patches


def _run(original: Function, *args: Any, **kwargs: Any) -> Any:
    """Without fusion, since no mode would see a fused kernel."""
    with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        return run_as(Call((args, kwargs)), original, args, kwargs)


def install(patches: Patches) -> None:
    patches.wrap(torch._C.ScriptFunction, "__call__", _run)
    patches.wrap(torch._C.ScriptMethod, "__call__", _run)
