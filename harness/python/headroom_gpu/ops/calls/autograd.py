"""Gives an operator its backward pass, or one that says that there is none."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

__tracebackhide__ = True


@dataclass(frozen=True)
class Backward:
    """`gradients` takes by name the operator's arguments, the outputs in `saved`, and for each
    output `x` its gradient `dx`, which is None if nothing used it. It returns gradients by argument
    name. torch.compile traces it, so it launches kernels only through other operators."""

    gradients: Callable[..., Mapping[str, Tensor | None]]
    outputs: Sequence[str]
    saved: Sequence[str] = ()


def register(
    defined: Any, name: str, function: Callable[..., object], backward: Backward | None
) -> None:
    names = list(inspect.signature(function).parameters)

    def keep(ctx: Any, inputs: Sequence[object], output: Sequence[Tensor]) -> None:
        named = dict(zip(names, inputs, strict=True))
        ctx.kinds = {key: (x.shape, x.dtype) for key, x in named.items() if isinstance(x, Tensor)}
        if backward is None:
            return
        results = dict(zip(backward.outputs, output, strict=True))
        named |= {key: results[key] for key in backward.saved}
        ctx.tensor_names = [key for key, x in named.items() if isinstance(x, Tensor)]
        ctx.others = {key: x for key, x in named.items() if not isinstance(x, Tensor)}
        ctx.save_for_backward(*(named[key] for key in ctx.tensor_names))
        ctx.set_materialize_grads(False)

    def differentiate(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        present = [each for each in given if each is not None]
        found: Mapping[str, Tensor | None] = {}
        if backward and present:
            tensors = dict(zip(ctx.tensor_names, ctx.saved_tensors, strict=True))
            of_outputs = {f"d{key}": x for key, x in zip(backward.outputs, given, strict=True)}
            found = backward.gradients(**ctx.others, **tensors, **of_outputs)

        def gradient_of(key: str) -> Tensor:
            shape, dtype = ctx.kinds[key]
            if (gradient := found.get(key)) is not None:
                return gradient.to(dtype)
            lack = f"gradient for {key}" if backward else "backward pass"
            missing: Tensor = _no_backward(present, f"{name} has no {lack}", shape, dtype)
            return missing

        # Arguments that were left at their defaults may be missing from the end.
        wanted = zip(names, ctx.needs_input_grad, strict=False)
        return tuple(gradient_of(key) if needed and present else None for key, needed in wanted)

    defined.register_autograd(differentiate, setup_context=keep)


# An operator itself, since torch.compile traces the backward pass whether or not it is ever run.
@torch.library.custom_op("headroom::no_backward", mutates_args=())
def _no_backward(
    gradients: list[Tensor], lack: str, shape: Sequence[int], dtype: torch.dtype
) -> Tensor:
    raise NotImplementedError(f"headroom_gpu.{lack}: call it under torch.no_grad(), or detach")


@_no_backward.register_fake
def _(gradients: list[Tensor], lack: str, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    return gradients[0].new_empty(shape, dtype=dtype)
