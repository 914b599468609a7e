"""The mode that sees every operator, below autograd."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ..context import (
    ON_DEVICE,
    Args,
    Kwargs,
    Place,
    is_passing,
    never_compiled,
    seeing_operators,
    thread,
)
from ..cuda import generators
from ..tensors import unwritten
from ..tensors.addresses import follow
from ..tensors.memory import backing, memory_of, place_tensor
from . import capturing, carrying, higher_order, libraries, ordering, substitutes, uses
from .operators import COMPOSITE, COPIES, Operand, Operator, describe, outputs, tensors_in
from .placement import is_on, place_of

__tracebackhide__ = True


class OperatorMode(TorchDispatchMode):  # type: ignore[no-untyped-call]
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # or else torch.compile would fall back to eager code

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # never_compiled does that at no cost

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Args = (), kwargs: Kwargs | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if is_passing():
            return func(*args, **kwargs)
        if isinstance(func, torch._ops.HigherOrderOperator):
            return higher_order.run(func, args, kwargs)
        if any(kind.__torch_dispatch__ is not Tensor.__torch_dispatch__ for kind in types):
            return NotImplemented  # a subclass first turns it into operators on plain tensors
        operator = describe(func)
        if not operator.is_builtin and libraries.is_from_python(func):
            if kernel := libraries.device_kernel(func, args, kwargs):
                return kernel()
        with torch._C.DisableTorchFunction():
            if operator.is_composite:  # it arrives whole only where autograd is off
                with seeing_operators():
                    return func._op_dk(COMPOSITE, *args, **kwargs)
            if operator.name == "lift_fresh":
                _place_literal(operator, args[0])
            if operator.is_view:
                return func(*args, **kwargs)
            if operator.changes_view:
                return _change_view(operator, args, kwargs)
            return _run(operator, args, kwargs)


never_compiled(OperatorMode.__torch_dispatch__)


def _place_literal(operator: Operator, tensor: Tensor) -> None:
    """For `torch.tensor` within PyTorch's own functions. An array's memory stays on the host."""
    if memory_of(tensor) is None and tensor.untyped_storage().resizable():
        if place_of(operator, []) is Place.GUESSED:
            place_tensor(tensor, Place.GUESSED)


def _change_view(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    before = memory_of(args[0])
    result = operator.function(*args, **kwargs)
    if memory := memory_of(args[0]):
        follow(memory, backing(args[0]).untyped_storage())
    elif before is not None and len(args) == 1:  # set_() makes a new storage
        place_tensor(args[0], before.place)
    return result


def _run(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    operands = operator.operands(args, kwargs)
    target = Place.DEVICE if thread.in_graph else thread.call.target
    if operands and target is None and not any(operand.memory for operand in operands):
        return operator.function(*args, **kwargs)
    tainted = [
        o for o in operands if o.parameter.reads and unwritten.has_unwritten(o.memory, o.tensor)
    ]
    if operator.is_foreach and _length(args) > 1 and (tainted or not all(map(is_on, operands))):
        return _run_each(operator, args, kwargs)
    place = target or place_of(operator, operands)
    if ordering.is_capturing() and uses.is_streams_work(operands, place) and operator.does_work:
        return capturing.defer(_run, operator, args, kwargs, operands, place)

    def call() -> Any:
        return _call(operator, args, kwargs, operands, place)

    if tainted:
        return carrying.run(operator, call, args, kwargs, operands, tainted)
    result = call()
    for parameter, tensor, memory in operands:
        if parameter.writes:
            unwritten.mark_written(memory, tensor)
    if operator.name in COPIES and (source := operands[-1]).memory and source.memory.poisoned:
        _carry_poison(source, outputs(operands, result)[0])
    return result


def _carry_poison(source: Operand, target: Tensor) -> None:
    """`torch.empty(n).cuda()` is as unwritten as `torch.empty(n, device="cuda")`."""
    memory = memory_of(target)
    if source.memory and memory and memory.place in ON_DEVICE:
        if (mask := unwritten.poisoned_mask(source.tensor)) is not None:
            unwritten.set_mask(target, mask, source.memory.origin)


def _length(args: Args) -> int:
    return next(len(value) for value in args if isinstance(value, (list, tuple)))


def _run_each(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    """Runs a `_foreach_` operator for one place of its lists at a time."""

    def pick(value: Any, index: int) -> Any:
        is_list = isinstance(value, list) or (isinstance(value, Tensor) and value.dim() == 1)
        return value[index : index + 1] if is_list else value

    results = [
        _run(operator, tuple(pick(value, index) for value in args), kwargs)
        for index in range(_length(args))
    ]
    return None if results[0] is None else tensors_in(results)


def _call(
    operator: Operator, args: Args, kwargs: Kwargs, operands: list[Operand], place: Place
) -> Any:
    """Runs the operator, places its results, and makes it the current stream's work."""
    on_device = place in ON_DEVICE
    if on_device and operator.is_random:
        with generators.drawing_on_device():
            result = substitutes.run_on_cpu(operator, args, kwargs)
    elif on_device:
        result = substitutes.run_on_cpu(operator, args, kwargs)
    else:
        result = operator.function(*args, **kwargs)
    for parameter, tensor, memory in operands:
        if memory is not None and parameter.writes:
            follow(memory, backing(tensor).untyped_storage())
    filled: list[ordering.Use] = []
    if place is not Place.HOST:
        given = [operand.tensor for operand in operands]
        for tensor in tensors_in(result)[: operator.device_results]:
            if tensor.is_cpu and not any(tensor is other for other in given):
                if memory_of(tensor) is None:
                    memory = place_tensor(tensor, place)
                    if operator.does_work:
                        filled.append(ordering.Use(memory, tensor, True))
    uses.declare(operator, args, kwargs, operands, place, filled)
    return result
