"""Points Triton at a simulation, and puts everything back afterwards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, NoReturn

from triton.compiler import compiler
from triton.runtime import Autotuner, JITFunction, driver

from ..errors import Unchecked
from .autotune.tuner import checking_every_config
from .benchmarks import giving_no_times
from .driver import SimulatedDriver
from .loading import loading_ptx
from .patches import SeparateCache, replaced
from .source_lines import keeping_source_lines

if TYPE_CHECKING:
    from ..simulation import Simulation


@contextmanager
def activate(simulation: Simulation) -> Iterator[None]:
    simulated = SimulatedDriver(simulation)
    # Triton keys its caches by the device's index, which libraries expect to be PyTorch's 0. So
    # the caches are exchanged instead. Compiled kernels serve every simulation of the card.
    compiled = SeparateCache(
        "device_caches", simulation.device.card.id, lambda kernel: defaultdict(kernel.create_binder)
    )
    choices = SeparateCache("cache", object(), lambda _: {})
    with ExitStack() as stack:
        for change in (
            replaced(driver, "_active", simulated),
            replaced(driver, "_default", simulated),
            replaced(JITFunction, "device_caches", compiled),
            replaced(Autotuner, "cache", choices),
            loading_ptx(),
            keeping_source_lines(),
            checking_every_config(simulation),
            giving_no_times(simulation.device),
            _refusing_the_interpreter(simulation),
        ):
            stack.enter_context(change)
        compiler.max_shared_mem.cache_clear()
        stack.callback(compiler.max_shared_mem.cache_clear)
        yield


@contextmanager
def _refusing_the_interpreter(simulation: Simulation) -> Iterator[None]:
    def refuse(kernel: Any, *_args: object, **_kwargs: object) -> NoReturn:
        simulation.device.fail(
            Unchecked(
                f"kernel {kernel.fn.__name__} was defined under TRITON_INTERPRET=1, so it is never "
                "compiled and nothing would be checked. Unset that before importing Triton"
            )
        )

    with ExitStack() as stack:
        with suppress(ImportError):  # The interpreter needs NumPy, and cannot run without it.
            from triton.runtime.interpreter import GridExecutor

            stack.enter_context(replaced(GridExecutor, "__call__", refuse))
        yield
