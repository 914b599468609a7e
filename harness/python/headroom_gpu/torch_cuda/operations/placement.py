"""Where an operator runs, and so where its results are."""

from ..context import ON_DEVICE, Place, thread
from ..tensors.memory import any_on_device
from .operators import Operand, Operator


def is_on(operand: Operand) -> bool:
    return operand.memory is not None and operand.memory.place in ON_DEVICE


def _must_be_local(operand: Operand) -> bool:
    """A host tensor with no dimensions is passed to a card as a number."""
    parameter = operand.parameter
    return not parameter.may_be_on_host and (parameter.writes or operand.tensor.dim() > 0)


def place_of(operator: Operator, operands: list[Operand]) -> Place:
    """HOST, DEVICE or GUESSED. It raises what a card would for tensors on both sides."""
    if not operands:
        return Place.GUESSED if any_on_device(thread.call.arguments) else Place.HOST
    sure = guessed = on_host = False
    for operand in operands:
        if operand.memory is None or operand.memory.place not in ON_DEVICE:
            on_host = on_host or _must_be_local(operand)
        elif operand.memory.place is Place.DEVICE:
            sure = True
        else:
            guessed = True
    if sure and on_host:
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"cuda:0 and cpu! (in {operator.label})"
        )
    place = Place.DEVICE if sure else Place.GUESSED if guessed and not on_host else Place.HOST
    if guessed:
        for parameter, _, memory in operands:
            if parameter.writes and memory is not None and memory.place is Place.GUESSED:
                memory.place = place
    return place
