"""Compiling and running the graphs that Dynamo has traced."""

import contextlib
import getpass
import importlib.util
import os
import tempfile
from typing import Any

import torch
from torch import Tensor
from torch._dynamo import output_graph
from torch._functorch._aot_autograd import runtime_wrappers
from torch._subclasses.meta_utils import MetaTensorDescriber
from torch.fx import GraphModule, Node
from torch.utils._triton import has_triton

from ..calls.transfers import move
from ..context import CPU, CUDA, Function, Shared, compiling, device, in_graph, refuse, seeing_calls
from ..patches import Patches
from ..tensors.memory import any_on_device, is_on_device
from . import tracing

__tracebackhide__ = True


class _Compiled:
    card_id: str | None = None  # what Dynamo's caches hold code for
    patches: Patches | None = None  # the simulation's, until Inductor's are added to them


def forget_other_cards() -> None:
    if Shared.device is not None and _Compiled.card_id not in (None, Shared.device.card.id):
        _Compiled.card_id = None
        torch._dynamo.reset()


def _run_in_graph(original: Function, *args: Any, **kwargs: Any) -> Any:
    """For what runs traced code by itself: autograd's backward graphs, and `opcheck`."""
    with in_graph() if any_on_device((args, kwargs)) else contextlib.nullcontext():
        return original(*args, **kwargs)


def _describe(original: Function, *args: Any, **kwargs: Any) -> Any:
    """A fake cuda tensor would end the process in a build without CUDA."""
    with compiling():
        return original(*args, **kwargs)


def _compile(original: Function, tracer: Any, module: GraphModule, *args: Any) -> Function:
    _Compiled.card_id = device().card.id
    if not any(map(tracing.node_on_device, module.graph.nodes)):
        return module.forward  # it has no kernel to check
    (results,) = module.graph.output_node().args
    on_host = [isinstance(node, Node) and not tracing.node_on_device(node) for node in results]  # type: ignore[union-attr]
    if any(_orders_streams(node) for node in module.graph.nodes):
        return _refusal("streams and events inside a compiled function are not simulated")
    if importlib.util.find_spec("triton") is None:
        return _refusal("torch.compile needs Triton for the simulated device: pip install triton")
    _prepare_inductor()
    uncached = torch._functorch.config.patch(enable_autograd_cache=False)
    try:
        with uncached, compiling(), seeing_calls():  # some of the user's code is traced only now
            compiled = original(tracer, module, *args)
    except Exception:
        if any(str(node.target) == "flex_attention" for node in module.graph.nodes):
            return _refusal("Inductor's kernels for flex_attention need a real card")
        raise

    def run(*inputs: Any) -> Any:
        moved = {
            position: move(value, CUDA)
            for position, value in enumerate(inputs)
            if isinstance(value, Tensor) and not is_on_device(value)
        }
        with in_graph():
            outputs = compiled(*(moved.get(index, value) for index, value in enumerate(inputs)))
        for position, copy in moved.items():
            if not copy.is_inference() and copy._version:
                inputs[position].copy_(copy)
        return tuple(
            move(value, CPU) if to_host and isinstance(value, Tensor) else value
            for value, to_host in zip(outputs, on_host, strict=True)
        )

    return run


def _orders_streams(node: Node) -> bool:
    """Inductor would drop these from a graph of CPU tensors."""
    name = getattr(node.target, "__name__", str(node.target)).partition(".")[0]
    is_call = node.op.startswith("call")
    return is_call and name in ("set_stream", "wait_stream", "wait_event", "record_event", "fork")


def _refusal(reason: str) -> Function:
    """Raised when the graph runs, since Dynamo would wrap it in an error of its own."""
    return lambda *inputs: refuse(reason)


def _prepare_inductor() -> None:
    """It takes seconds to import, so this waits for the first graph."""
    if _Compiled.patches is not None:
        from . import inductor

        inductor.install(_Compiled.patches)
        _Compiled.patches = None


def _cache_folder() -> str:
    """Beside Inductor's own, so that a real run never finds what was made for the simulator."""
    default = os.path.join(tempfile.gettempdir(), f"torchinductor_{getpass.getuser()}")
    return os.path.normpath(os.environ.get("TORCHINDUCTOR_CACHE_DIR", default)) + "_headroom"


def _restore_variable(name: str, value: str | None) -> None:
    os.environ.pop(name, None)
    os.environ.update({} if value is None else {name: value})


def install(patches: Patches) -> None:
    tracing.install(patches)
    _Compiled.patches = patches
    patches.wrap(output_graph.OutputGraph, "call_user_compiler", _compile)
    patches.wrap(runtime_wrappers, "call_func_at_runtime_with_args", _run_in_graph)
    patches.wrap(torch.library, "opcheck", _run_in_graph)
    patches.wrap(MetaTensorDescriber, "describe_tensor", _describe)
    for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"):  # Inductor sets the second
        patches.callback(_restore_variable, name, os.environ.get(name))
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = _cache_folder()
    has_triton.cache_clear()
    patches.callback(has_triton.cache_clear)
