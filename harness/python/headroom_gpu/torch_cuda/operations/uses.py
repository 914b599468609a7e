"""Which memory an operator uses, on a stream or on the host, and whether the host waits for it."""

import torch

from ..context import ON_DEVICE, Args, Kwargs, Place
from . import ordering
from .operators import COPIES, Operand, Operator
from .placement import is_on

__tracebackhide__ = True

# These use only the elements of their first argument that an index picks.
_BY_INDICES = frozenset("index _unsafe_index index_put_ _index_put_impl_".split())
_ALONG_DIMENSION = frozenset(
    "index_select index_add_ index_copy_ index_fill_ index_reduce_".split()
)
_BY_ELEMENT = frozenset("gather scatter_ scatter_add_ scatter_reduce_".split())


def is_streams_work(operands: list[Operand], place: Place) -> bool:
    return place in ON_DEVICE or any(is_on(o) and o.parameter.reads for o in operands)


def declare(
    operator: Operator,
    args: Args,
    kwargs: Kwargs,
    operands: list[Operand],
    place: Place,
    results: list[ordering.Use],
) -> None:
    """For an operator that has run, and has filled the new tensors in `results`."""
    picker = _picker(operator, args)
    uses = [
        ordering.Use(memory, tensor, parameter.writes, None if parameter.position else picker)
        for parameter, tensor, memory in operands
        if memory is not None and memory.place is not Place.HOST
        if parameter.writes or parameter.reads
    ]
    if not is_streams_work(operands, place):
        ordering.declare_on_host(operator.label, uses)
        return
    if operator.name not in COPIES:  # a pinned scalar or index is read before the call returns
        uses = [use for use in uses if use.memory.place in ON_DEVICE]
    if uses := uses + results:
        ordering.declare(operator.label, uses)
        if host_waits(operator, args, kwargs, operands, place):
            ordering.synchronize(ordering.current_stream())


def _picker(operator: Operator, args: Args) -> ordering.Picker | None:
    name, index = operator.name, torch.ops.aten.index.Tensor
    if name in _BY_INDICES:
        return lambda tensor: index(tensor, args[1])
    if name in _ALONG_DIMENSION:
        return lambda tensor: index(tensor, [None] * (args[1] % tensor.dim()) + [args[2]])
    if name in _BY_ELEMENT:
        return lambda tensor: tensor.gather(args[1], args[2])
    return (lambda tensor: index(tensor, [args[1]])) if name == "embedding" else None


def host_waits(
    operator: Operator, args: Args, kwargs: Kwargs, operands: list[Operand], place: Place
) -> bool:
    if operator.name in COPIES:
        if all(is_on(o) == (place in ON_DEVICE) or not o.tensor.numel() for o in operands):
            return False
        is_asked_not_to = kwargs.get("non_blocking") or args[2:] == (True,)
        return not is_asked_not_to or any(map(_is_pageable_target, operands))
    if operator.name == "index":
        return any(operand.tensor.dtype is torch.bool for operand in operands[1:])
    if operator.name == "repeat_interleave":
        return kwargs.get("output_size") is None
    return operator.gives_size or (operator.gives_value and "async" not in operator.name)


def _is_pageable_target(operand: Operand) -> bool:
    """A copy to such memory is complete when it returns, whatever was asked for."""
    memory = operand.memory
    return operand.parameter.writes and (memory is None or memory.place is Place.HOST)
