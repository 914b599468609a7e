"""Turns the simulated device on, and puts PyTorch back as it was."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import torch
import torch._dynamo  # it keeps parts of torch.cuda when imported, which must be the real ones
import torch.testing._comparison

from ..device import Device
from ..errors import Error
from . import threads
from .calls import backward, scripts, subclasses
from .calls.mode import CallMode
from .compiler import graphs
from .context import Function, Shared
from .cuda import allocator, card, generators, legacy_types, streams, tools
from .cuda import graphs as cuda_graphs
from .operations import higher_order, ordering
from .operations.mode import OperatorMode
from .patches import Patches
from .tensors import parking, storages

if TYPE_CHECKING:
    from ..simulation import Simulation

__tracebackhide__ = True

_PARTS = (
    card,
    allocator,
    generators,
    legacy_types,
    streams,
    cuda_graphs,
    storages,
    backward,
    scripts,
    subclasses,
    tools,
    higher_order,
    threads,
    graphs,
)
Shared.function_mode = CallMode()
Shared.dispatch_mode = OperatorMode()  # type: ignore[no-untyped-call]


@contextlib.contextmanager
def activate(simulation: "Simulation") -> Iterator[None]:
    """Within another simulation, the tensors move to this one's device until it ends."""
    outer = Shared.device
    with Patches() as patches:
        _switch_to(simulation.device)
        patches.callback(_switch_to, outer)
        if outer is None:
            for part in _PARTS:
                part.install(patches)
            patches.wrap(torch.testing._comparison, "not_close_error_metas", _compare)
            patches.enter_context(_default_device_kept())
        patches.enter_context(threads.modes_entered())
        yield


def _switch_to(device: Device | None) -> None:
    try:
        if Shared.device is not None:
            parking.park()
    finally:
        Shared.device = device
        ordering.reset()
    if device is not None:
        parking.unpark()
        graphs.forget_other_cards()


def _compare(original: Function, *args: Any, **kwargs: Any) -> Any:
    """`assert_close` would hide a fault within an "unexpected exception"."""
    try:
        return original(*args, **kwargs)
    except RuntimeError as error:
        if isinstance(error.__cause__, Error):
            raise error.__cause__ from None
        raise


def _default_device() -> torch.device | None:
    context = getattr(torch._GLOBAL_DEVICE_CONTEXT, "device_context", None)
    return None if context is None else context.device


@contextlib.contextmanager
def _default_device_kept() -> Iterator[None]:
    """A default of "cuda" would break every factory afterwards."""
    before = _default_device()
    try:
        yield
    finally:
        if _default_device() != before:
            torch.set_default_device(before)
