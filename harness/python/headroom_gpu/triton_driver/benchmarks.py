"""`do_bench` calls the function once, which checks it, and gives no time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import triton.testing

from ..device import Device
from .patches import replaced

__tracebackhide__ = True


def _forward(*args: Any, **kwargs: Any) -> Any:
    """Its code runs in triton.testing's globals, as that of the function which it replaces."""
    return globals()["_simulated_bench"](*args, **kwargs)


@contextmanager
def giving_no_times(device: Device) -> Iterator[None]:
    def bench(
        fn: Callable[[], object],
        *_durations: float,
        quantiles: Sequence[float] | None = None,
        return_mode: str = "mean",
        **_options: object,
    ) -> Any:
        device.synchronize()
        fn()
        device.synchronize()
        time = device.unknown_time("do_bench")
        if quantiles is None:
            return [time] if return_mode == "all" else time
        return [time] * len(quantiles) if len(quantiles) > 1 else time

    with ExitStack() as stack:
        stack.enter_context(replaced(triton.testing, "_simulated_bench", bench))
        # The functions themselves change, since callers may have imported them already.
        for function in (triton.testing.do_bench, triton.testing.do_bench_cudagraph):
            stack.callback(setattr, function, "__code__", function.__code__)
            function.__code__ = _forward.__code__
        yield
