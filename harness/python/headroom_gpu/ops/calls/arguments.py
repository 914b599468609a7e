"""Holds arguments to a function's type hints, so that an operator and its assert take the same."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_args, get_type_hints

import torch
from torch import Tensor

from headroom_gpu.ops.calls.tensors import require_tensor

__tracebackhide__ = True

P = ParamSpec("P")
R = TypeVar("R")


def checks_arguments(function: Callable[P, R]) -> Callable[P, R]:
    """Every parameter is a Tensor, a bool, an int or a float, and perhaps None."""
    hints = {name: get_args(hint) or (hint,) for name, hint in get_type_hints(function).items()}
    hints.pop("return")

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not torch.compiler.is_compiling():
            named = zip(hints, arguments, strict=False)
            given = [*named, *((name, keywords[name]) for name in keywords if name in hints)]
            values = [_checked(name, value, hints[name]) for name, value in given]
            _guard_learned_numbers(given, values)
            count = min(len(arguments), len(hints))
            arguments = (*values[:count], *arguments[count:])
            keywords.update(zip((name for name, _ in given[count:]), values[count:], strict=True))
        return function(*arguments, **keywords)

    return call


class _WithoutGradient(torch.autograd.Function):
    """Hands a tensor on, and makes a backward pass through it raise for the number's sake."""

    @staticmethod
    def forward(ctx: Any, carrier: Tensor, number: Tensor, name: str) -> Tensor:
        ctx.lacking = name
        return carrier.view_as(carrier)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> None:
        raise NotImplementedError(f"headroom_gpu has no gradient for {ctx.lacking}: detach it")


def _guard_learned_numbers(given: list[tuple[str, Any]], values: list[object]) -> None:
    """A learned `scale` reaches the operator as a float, and would silently never be trained."""
    floating = (i for i, x in enumerate(values) if isinstance(x, Tensor) and x.is_floating_point())
    carrier = next(floating, None)
    for (name, before), after in zip(given, values, strict=True):
        learned = isinstance(before, Tensor) and before.requires_grad and isinstance(after, float)
        if learned and carrier is not None:
            values[carrier] = _WithoutGradient.apply(values[carrier], before, name)


def _checked(name: str, value: Any, types: tuple[type, ...]) -> object:
    if value is None and type(None) in types:
        return None
    if Tensor in types:
        require_tensor(name, value)
        return value
    if getattr(value, "shape", None) in ((), (1,)):  # as `lengths.max()` is, or a NumPy number
        value = value.item()
    if bool in types:
        if not isinstance(value, int) or value not in (0, 1):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        return bool(value)
    if int in types and not isinstance(value, int | torch.SymInt):
        raise TypeError(f"{name} must be an int, not {value!r}")
    if not isinstance(value, int | float | torch.SymInt | torch.SymFloat):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if isinstance(value, int) and int in types and abs(value) >= 2**63:
        raise ValueError(f"{name}: {value} is out of range")
    return value
