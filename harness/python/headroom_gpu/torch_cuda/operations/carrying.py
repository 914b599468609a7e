"""Runs an operator that reads unwritten elements, and finds which of its results depend on them.

Computing on them is no fault, since a mask or a slice may yet discard the result. It becomes one
when a value or a size reaches Python.
"""

import contextlib
import functools
from typing import Any, cast

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from ..context import Args, Function, Kwargs, device
from ..tensors import unwritten
from ..tensors.addresses import region_in
from .operators import COPIES, Operand, Operator, outputs

__tracebackhide__ = True

# These work on each element alone, but may ignore one of their operands there.
_SELECTING = frozenset({"where", "masked_fill", "threshold_backward"})
_ABSORBING = frozenset({"mul", "bitwise_and", "bitwise_or", "logical_and", "logical_or"})
# These pick from what may be a huge cache, so they run once on its mask and make no copies.
_GATHERING = frozenset({"index", "index_select", "gather", "embedding"})
# Only an extreme value is sure to change the results of these.
_ORDERING = ("max", "min", "sort", "topk", "kthvalue", "median", "searchsorted", "bucketize")
# Reading one row's mask by itself costs about as much as this many elements of a whole one.
_PICKING_COST = 4096
_EVERYTHING = torch.tensor(True)


def run(
    operator: Operator,
    call: Function,
    args: Args,
    kwargs: Kwargs,
    operands: list[Operand],
    tainted: list[Operand],
) -> Any:
    """`call` runs the operator itself, and places its results."""
    origin = next((o.memory.origin for o in tainted if o.memory and o.memory.origin), "")
    if operator.gives_value:
        _require_written(operator, tainted)
    if operator.name in COPIES:
        result = call()
        _copy(outputs(operands, result)[0], tainted[0], origin)
        return result
    if operator.gives_size:
        _require_written(operator, [o for o in tainted if _decides_size(operator, o)])
    masks = _result_masks(operator, args, kwargs, tainted)
    try:
        result = call()
    except (IndexError, RuntimeError):  # as when poison is used as an index
        _require_written(operator, [o for o in tainted if not o.tensor.is_floating_point()])
        raise
    for index, tensor in enumerate(outputs(operands, result)):
        mask = _EVERYTHING if masks is None else masks[min(index, len(masks) - 1)]
        unwritten.set_mask(tensor, mask, origin)
    return result


def _decides_size(operator: Operator, operand: Operand) -> bool:
    if operator.name in ("index", "masked_select"):
        return operand.parameter.position > 0 and operand.tensor.dtype is torch.bool
    return "ctc_loss" not in operator.name


def _require_written(operator: Operator, tainted: list[Operand]) -> None:
    reader = "Python" if "scalar" in operator.name else operator.label
    for operand in tainted:
        unwritten.require_written(operand.tensor, reader)


def _copy(target: Tensor, source: Operand, origin: str) -> None:
    if (
        source.memory
        and target.shape == source.tensor.shape
        and target.dtype is source.tensor.dtype
    ):
        # The simulator then remembers which kernel's line stored them, if one did.
        region = region_in(unwritten.track(target, origin), target)
        device().copy_state(region, region_in(source.memory, source.tensor))
    else:
        unwritten.set_mask(target, unwritten.mask_of(source.tensor), origin)


def _result_masks(
    operator: Operator, args: Args, kwargs: Kwargs, tainted: list[Operand]
) -> list[Tensor] | None:
    """One for each output, or one for all. None stands for every element."""
    if not operator.is_builtin:
        return None
    if (picked := _mask_of_picked_rows(operator, args, kwargs, tainted)) is not None:
        return [picked]
    masks = {id(o.tensor): unwritten.mask_of(o.tensor) for o in tainted}
    name = operator.name.removesuffix("_")
    absorbs = name in _ABSORBING and not any(o.tensor.is_floating_point() for o in tainted)
    if operator.is_pointwise and name not in _SELECTING and not absorbs:
        return [functools.reduce(torch.logical_or, masks.values())]
    if (
        name in _GATHERING
        and "out" not in kwargs
        and [o.parameter.position for o in tainted] == [0]
    ):
        with contextlib.suppress(IndexError, RuntimeError):  # the real run will raise it
            return [operator.function(*masks.values(), *args[1:], **kwargs)]
    if name in ("argmax", "argmin"):  # a row of equal fillers would have the same winner twice
        return [_any_along(masks[id(args[0])], *args[1:], **kwargs)]
    try:
        first, second = (
            _trial(operator, args, kwargs, masks, _filler(name, absorbs, high))
            for high in (False, True)
        )
    except (IndexError, RuntimeError):
        return None
    differences = [
        (unwritten.bits(a) != unwritten.bits(b)).any(-1) for a, b in zip(first, second, strict=True)
    ]
    if _orders(name) and len(differences) == 2:  # the index of an unwritten value is unwritten
        return [differences[0] | differences[1]]
    return differences


def _mask_of_picked_rows(
    operator: Operator, args: Args, kwargs: Kwargs, tainted: list[Operand]
) -> Tensor | None:
    """For `pool[pages]`, where the mask of the whole pool could take gigabytes."""
    if kwargs or [o.parameter.position for o in tainted] != [0]:
        return None
    pool = tainted[0].tensor
    if operator.name == "index":
        rows, *others = args[1]
    elif operator.name == "index_select" and args[1] == 0:
        rows, others = args[2], []
    else:
        return None
    if rows is None or rows.dtype not in (torch.int32, torch.int64) or not pool.dim():
        return None
    if rows.numel() * _PICKING_COST > pool.numel():
        return None
    picked, places = rows.unique(return_inverse=True)
    with contextlib.suppress(IndexError, RuntimeError):  # the real run will raise it
        masks = torch.empty(len(picked), *pool.shape[1:], dtype=torch.bool)
        for place, row in enumerate(picked.tolist()):
            masks[place] = unwritten.mask_of(pool[row])
        return cast(Tensor, torch.ops.aten.index(masks, [places, *others]))
    return None


def _orders(name: str) -> bool:
    return any(word in name for word in _ORDERING) and "softmax" not in name


def _any_along(mask: Tensor, dim: int | None = None, keepdim: bool = False, **_: Any) -> Tensor:
    return mask.any() if dim is None else mask.any(dim, keepdim)


def _filler(name: str, absorbs: bool, high: bool) -> Function:
    """Values for unwritten elements: one of two sets that should give different results."""

    def fill(tensor: Tensor) -> Tensor:
        dtype = tensor.dtype
        is_float = dtype.is_floating_point or dtype.is_complex
        if dtype is torch.bool:
            return torch.tensor(high)
        if _orders(name):
            limits = torch.finfo(dtype) if is_float else torch.iinfo(dtype)
            return torch.tensor(limits.max if high else limits.min, dtype=dtype)
        if is_float:
            return torch.tensor(1.5 if high else torch.nan).to(dtype)
        return torch.tensor(-high if absorbs else int(high)).to(dtype)

    return fill


def _trial(
    operator: Operator, args: Args, kwargs: Kwargs, masks: dict[int, Tensor], fill: Function
) -> list[Tensor]:
    """The outputs of a run on copies, whose unwritten elements are filled in."""
    changed = {id(o.tensor) for o in operator.operands(args, kwargs) if o.parameter.writes}

    def substitute(value: object) -> object:
        if isinstance(value, torch._C.Generator):
            return value.clone_state()
        if not isinstance(value, Tensor) or (id(value) not in masks and id(value) not in changed):
            return value
        copy = value.clone()
        if id(value) in masks:
            words = unwritten.bits(copy)
            torch.where(masks[id(value)][..., None], unwritten.bits(fill(value)), words, out=words)
        return copy

    args, kwargs = tree_map(substitute, (args, kwargs))
    with torch.random.fork_rng(devices=[], enabled=operator.is_random):
        result = operator.function(*args, **kwargs)
    return outputs(operator.operands(args, kwargs), result)
