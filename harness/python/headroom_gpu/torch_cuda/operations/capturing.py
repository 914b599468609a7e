"""An operator within the capture of a CUDA graph. Its results are unwritten until a replay."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from ..context import Args, Call, Function, Kwargs, Place, device, plain, refuse, run_as
from ..tensors import unwritten
from ..tensors.memory import memory_of, place_tensor
from . import ordering, substitutes, uses
from .operators import Operand, Operator, describe, tensors_in

__tracebackhide__ = True

_COPY = describe(torch.ops.aten.copy_.default)


def defer(
    run: Function,
    operator: Operator,
    args: Args,
    kwargs: Kwargs,
    operands: list[Operand],
    place: Place,
) -> Any:
    """`run` is what will do the work, given an operator and its arguments."""
    if uses.host_waits(operator, args, kwargs, operands, place):
        ordering.synchronize(ordering.current_stream())  # which raises what a card does
    if any(o.tensor.is_nested or o.tensor.layout is not torch.strided for o in operands):
        refuse(f"{operator.label} of a sparse or nested tensor cannot be captured in a CUDA graph")
    result = _allocate_results(operator, args, kwargs, operands, place)
    given = [operand.tensor for operand in operands]
    kept = [t.detach() if all(t is not g for g in given) else None for t in tensors_in(result)]
    args, kwargs = tree_map_only(Tensor, functools.cache(_as_captured), (args, kwargs))
    if operator.name == "_to_copy":  # straight to its result, which may be on the host
        operator, args, kwargs, kept = _COPY, (kept[0], args[0], True), {}, [None]
        place = Place.DEVICE

    def compute() -> None:
        values = run_as(Call((), place), run, (operator, args, kwargs), {})
        for target, value in zip(kept, tensors_in(values), strict=True):
            if target is not None:
                run_as(Call(), run, (_COPY, (target, value), {}), {})

    def work(stream: int) -> None:
        if device().defer(stream, work):  # the graph is replayed within another's capture
            return
        with plain(), torch._C._AutoDispatchBelowADInplaceOrView(), torch._C._DisableAutocast():
            with ordering.on_stream(stream):
                compute()

    work(ordering.current_stream())
    return result


def _as_captured(tensor: Tensor) -> Tensor:
    """A card keeps a tensor's address and layout, but the value of a scalar on the host."""
    memory = memory_of(tensor)
    is_scalar = tensor.dim() == 0 and (memory is None or memory.place is Place.HOST)
    return tensor.clone() if is_scalar else tensor.detach()


def _allocate_results(
    operator: Operator, args: Args, kwargs: Kwargs, operands: list[Operand], place: Place
) -> Any:
    """The arguments may hold anything as yet, so it runs on stand-ins to learn the layouts."""
    try:
        result, originals = _rehearse(operator, args, kwargs, operands, 0)
    except (RuntimeError, IndexError):  # zero is a good index, but a bad divisor or probability
        result, originals = _rehearse(operator, args, kwargs, operands, 1)

    def real(tensor: Tensor) -> Tensor:
        if (original := originals.get(tensor)) is not None:
            return original if original.shape == tensor.shape else original.resize_(tensor.shape)
        memory = place_tensor(tensor, place)
        maker = f"{operator.label} in a CUDA graph that was not replayed,"
        unwritten.begin_unwritten(memory, tensor.untyped_storage(), tensor.dtype, maker)
        return tensor

    return tree_map_only(Tensor, real, result)


def _rehearse(
    operator: Operator, args: Args, kwargs: Kwargs, operands: list[Operand], value: int
) -> tuple[Any, dict[Tensor, Tensor]]:
    """The result, and the argument for which each stand-in stood."""
    if operator.name == "repeat_interleave":  # the CPU's checks that the repeats add up
        return args[0].new_empty(kwargs["output_size"]), {}
    stand_ins = {o.tensor: torch.full_like(o.tensor, value) for o in operands}
    args, kwargs = tree_map_only(Tensor, stand_ins.__getitem__, (args, kwargs))
    args, kwargs = tree_map_only(torch._C.Generator, lambda g: g.clone_state(), (args, kwargs))
    with torch.random.fork_rng(devices=[], enabled=operator.is_random):
        result = substitutes.run_on_cpu(operator, args, kwargs)
    return result, {stand_in: original for original, stand_in in stand_ins.items()}
