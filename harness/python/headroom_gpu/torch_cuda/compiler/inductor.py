"""Has Inductor write Triton kernels for CPU tensors, and launch them as it would on a card."""

from collections.abc import Iterator
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch._dynamo.device_interface import CpuInterface, CudaInterface
from torch._inductor import compile_fx, config, output_code
from torch._inductor.codegen.cpp_template import CppTemplate
from torch._inductor.fx_passes import joint_graph
from torch._inductor.runtime import hints, triton_helpers, triton_heuristics

from ...triton_driver.autotune.choice import choose
from ...triton_driver.autotune.trials import try_and_undo
from ..context import CUDA, Args, Function, Kwargs, compiling, device, in_graph
from ..operations.ordering import current_stream
from ..patches import Patches

__tracebackhide__ = True

_SETTINGS = {
    "cpu_backend": "triton",
    "cpp_wrapper": False,
    "compile_threads": 1,  # another process would have no simulated device
    "use_static_cuda_launcher": False,
    "allow_buffer_reuse": False,  # a recycled buffer would count as written
    "pattern_matcher": False,  # its patterns are for the CPU's libraries
    "freezing": False,
    "fx_graph_cache": False,
    "fx_graph_remote_cache": False,
    "autotune_local_cache": False,
    "autotune_remote_cache": False,
    # All of these choose by time.
    "max_autotune": False,
    "max_autotune_gemm": False,
    "max_autotune_pointwise": False,
    "coordinate_descent_tuning": False,
    "benchmark_fusion": False,
    "shape_padding": False,
    "dynamic_scale_rblock": False,
    "triton.autotune_pointwise": False,
    "triton.cudagraphs": False,
}


def _lower(original: Function, *args: Any, **kwargs: Any) -> Any:
    """The settings again, over those of a `mode=`. A backward graph comes here much later."""
    with config.patch(_SETTINGS), compiling():
        return original(*args, **kwargs)


def _no_cxx(*args: object, **kwargs: object) -> NoReturn:
    raise NotImplementedError("Inductor chose a kernel for the CPU, which would check nothing")


def _run(original: Function, *args: Any) -> Any:
    with in_graph():
        return original(*args)


def _properties(_: torch.device) -> hints.DeviceProperties:
    card = device().card
    known = {
        "type": "cuda",
        "index": 0,
        "multi_processor_count": card.multiprocessors,
        "cc": card.cc,
        "major": card.capability[0],
        "regs_per_multiprocessor": card.registers_per_multiprocessor,
        "max_threads_per_multi_processor": card.threads_per_multiprocessor,
        "max_threads_per_block": card.threads_per_block,
        "warp_size": 32,
    }
    return hints.DeviceProperties._make(map(known.get, hints.DeviceProperties._fields))


def _allocate(size: Any, stride: Any, dtype: torch.dtype) -> Tensor:
    return torch.empty_strided(size, stride, dtype=dtype, device=CUDA)


def _launch(original: Function, kernel: Any, *args: Any, **kwargs: Any) -> Any:
    return original(kernel, *args, **{**kwargs, "stream": current_stream()})


class _Call:
    """What the Triton driver needs in order to try a kernel's configs, and compare them."""

    def __init__(self, kernel: Any, args: Args, kwargs: Kwargs) -> None:
        self.name = kernel.fn.__name__
        self.launchers = {id(launcher.config): launcher for launcher in kernel.launchers}
        self._names, self._args, self._kwargs = kernel.fn.arg_names, args, kwargs

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        named = zip(self._names, self._args, strict=False)
        return ((name, value) for name, value in named if isinstance(value, Tensor))

    def launch(self, config: object) -> None:
        self.launchers[id(config)](*self._args, **self._kwargs, stream=current_stream())


def _check_every_config(kernel: Any, *args: Any, **kwargs: Any) -> None:
    """Stands for the search by time. Inductor's own kernels need only their first config."""
    chosen = kernel.launchers[0]
    if kernel.custom_kernel:
        call: Any = _Call(kernel, args, kwargs)
        kernel.reset_to_zero_args(*args, **kwargs)
        trials = [try_and_undo(device(), call, launcher.config) for launcher in kernel.launchers]
        chosen = call.launchers[id(choose(device(), call, trials).config)]
    kernel.launchers = [chosen]


def install(patches: Patches) -> None:
    patches.enter_context(config.patch(_SETTINGS))
    patches.wrap(compile_fx, "_compile_fx_inner", _lower)
    patches.set(
        joint_graph, lazy_init=lambda *args: None
    )  # it traces patterns on fake cuda tensors
    patches.set(hints.DeviceProperties, create=staticmethod(_properties))
    patches.wrap(output_code.CompiledFxGraph, "__call__", _run)
    patches.set(CpuInterface, raise_if_triton_unavailable=staticmethod(lambda device=None: None))
    patches.set(CppTemplate, __init__=_no_cxx)
    patches.set(triton_helpers, set_driver_to_cpu=lambda: None)
    patches.set(torch._C._dynamo.guards, _empty_strided_cpu=_allocate)
    patches.set(triton_heuristics.CachingAutotuner, autotune_to_one_config=_check_every_config)
    patches.wrap(triton_heuristics.CachingAutotuner, "run", _launch)
    patches.set(
        CudaInterface,
        exchange_device=staticmethod(torch.cuda._exchange_device),
        maybe_exchange_device=staticmethod(torch.cuda._maybe_exchange_device),
        get_raw_stream=staticmethod(torch._C._cuda_getCurrentRawStream),
    )
