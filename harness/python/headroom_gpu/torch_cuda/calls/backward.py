"""The user's code that autograd calls: backward functions, and hooks on saved tensors."""

import functools
from typing import Any

import torch

from ..context import Call, Function, run_as, seeing_calls
from ..operations import ordering
from ..patches import Patches
from ..tensors.memory import any_on_device

__tracebackhide__ = True


def _run_backward(original: Function, outputs: Any, *args: Any, **kwargs: Any) -> Any:
    # A card runs each node on its forward's stream. Here all run on the caller's, after those.
    if any_on_device(outputs):
        ordering.join_streams()
    with seeing_calls():
        return run_as(Call(outputs), original, (outputs, *args), kwargs)


def _push_hooks(original: Function, pack: Function, unpack: Function) -> None:
    def seen(hook: Function) -> Function:
        @functools.wraps(hook)  # checkpointing knows its own hooks by an attribute
        def call(value: object) -> Any:
            with seeing_calls():
                return hook(value)

        return call

    original(seen(pack), seen(unpack))


def install(patches: Patches) -> None:
    patches.wrap(torch.autograd, "_engine_run_backward", _run_backward)
    patches.wrap(torch._C._autograd, "_push_saved_tensors_default_hooks", _push_hooks)
