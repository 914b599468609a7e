"""Registers functions as `torch.ops.headroom.*`."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import torch
from torch import Tensor
from torch.autograd import forward_ad

from headroom_gpu.ops.calls.arguments import checks_arguments

__tracebackhide__ = True

P = ParamSpec("P")
R = TypeVar("R")


def operator(
    name: str, fake: Callable[..., object], mutates: Sequence[str] = ()
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """`fake` takes the same arguments, and only makes the outputs."""

    def register(function: Callable[P, R]) -> Callable[P, R]:
        defined = torch.library.custom_op(f"headroom::{name}", function, mutates_args=mutates)
        defined.register_fake(fake)
        if not mutates:
            defined.register_autograd(_backward_of(name), setup_context=_keep_shapes)

        @checks_arguments
        @wraps(function)
        def call(*arguments: object) -> object:
            if forward_ad._current_level >= 0:  # PyTorch would drop the tangents without a word
                raise NotImplementedError(f"headroom_gpu.{name} has no forward-mode derivative")
            return defined(*arguments)

        return cast(Callable[P, R], call)

    return register


def _keep_shapes(ctx: Any, inputs: Sequence[object], output: object) -> None:
    ctx.inputs = [(x.shape, x.dtype) if isinstance(x, Tensor) else None for x in inputs]


def _backward_of(name: str) -> Callable[..., tuple[Tensor | None, ...]]:
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return tuple(
            _no_backward(list(gradients), name, *ctx.inputs[index]) if needed else None
            for index, needed in enumerate(ctx.needs_input_grad)
        )

    return backward


# An operator itself, since torch.compile traces the backward pass whether or not it is ever run.
@torch.library.custom_op("headroom::no_backward", mutates_args=())
def _no_backward(
    gradients: list[Tensor], name: str, shape: Sequence[int], dtype: torch.dtype
) -> Tensor:
    raise NotImplementedError(
        f"headroom_gpu.{name} has no backward pass: call it under torch.no_grad(), or detach"
    )


@_no_backward.register_fake
def _(gradients: list[Tensor], name: str, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    return gradients[0].new_empty(shape, dtype=dtype)
