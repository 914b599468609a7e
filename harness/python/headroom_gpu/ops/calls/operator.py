"""Registers functions as `torch.ops.headroom.*`."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import ParamSpec, TypeVar, cast

import torch
from torch.autograd import forward_ad

from headroom_gpu.ops.calls import autograd
from headroom_gpu.ops.calls.arguments import checks_arguments

__tracebackhide__ = True

P = ParamSpec("P")
R = TypeVar("R")


def operator(
    name: str,
    fake: Callable[..., object],
    mutates: Sequence[str] = (),
    backward: autograd.Backward | None = None,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """`fake` takes the same arguments, and only makes the outputs."""

    def register(function: Callable[P, R]) -> Callable[P, R]:
        defined = torch.library.custom_op(f"headroom::{name}", function, mutates_args=mutates)
        defined.register_fake(fake)
        if not mutates:
            autograd.register(defined, name, function, backward)

        @checks_arguments
        @wraps(function)
        def call(*arguments: object, **keywords: object) -> object:
            if forward_ad._current_level >= 0:  # PyTorch would drop the tangents without a word
                raise NotImplementedError(f"headroom_gpu.{name} has no forward-mode derivative")
            return defined(*arguments, **keywords)

        return cast(Callable[P, R], call)

    return register
