"""PyTorch keeps its modes for each thread, so each must enter them."""

import concurrent.futures.thread
import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch

from .context import Function, Shared
from .patches import Patches


def _remove(mode: object, length: Function, pop: Function, push: Function) -> None:
    """Others may have come after it, and still be there."""
    modes = [pop() for _ in range(length())]
    for other in reversed(modes):
        if other is not mode:
            push(other)


@contextlib.contextmanager
def modes_entered() -> Iterator[None]:
    c = torch._C
    if Shared.function_mode in torch.overrides._get_current_function_mode_stack():  # type: ignore[no-untyped-call]
        yield
        return
    c._push_on_torch_function_stack(Shared.function_mode)
    c._push_on_torch_dispatch_stack(Shared.dispatch_mode)
    try:
        yield
    finally:
        _remove(
            Shared.dispatch_mode,
            c._len_torch_dispatch_stack,
            lambda: c._pop_torch_dispatch_stack(None),
            c._push_on_torch_dispatch_stack,
        )
        _remove(
            Shared.function_mode,
            c._len_torch_function_stack,
            c._pop_torch_function_stack,
            c._push_on_torch_function_stack,
        )


def _run(original: Function, *args: Any) -> Any:
    with modes_entered():
        return original(*args)


def _start(original: Function, thread: threading.Thread) -> None:
    run = thread.run

    def run_in_modes() -> None:
        del thread.run
        _run(run)

    thread.run = run_in_modes  # type: ignore[method-assign]
    original(thread)


def install(patches: Patches) -> None:
    patches.wrap(threading.Thread, "start", _start)
    # A pool's threads may be older than the simulation.
    patches.wrap(concurrent.futures.thread._WorkItem, "run", _run)
