"""CUDA graphs. A capture does no work, and a replay does all that it kept."""

import itertools
from typing import Any

import torch

from ...device import Device
from ...device.capture import Capture
from ..context import Function, device, refuse
from ..operations import ordering
from ..operations.operators import tensors_in
from ..patches import Patches, do_nothing
from ..tensors.memory import Usage
from ..tensors.unwritten import first_unwritten

__tracebackhide__ = True

_pools = itertools.count(1)


def _new_pool() -> tuple[int, int]:
    return 0, next(_pools)


class CUDAGraph:
    def __init__(self, *args: object, **kwargs: object) -> None:
        self._pool = _new_pool()
        self.reset()

    def reset(self) -> None:
        self._capture: Capture | None = None
        self._owner: Device | None = None
        self._storages: list[torch.UntypedStorage] = []  # kernels have only their addresses
        self._branches: dict[int, int] = {}  # a stream of its own for each other one captured

    def capture_begin(self, pool: Any = None, *args: object, **kwargs: object) -> None:
        if self._capture:
            raise RuntimeError("This CUDAGraph instance already owns a captured graph.")
        if not ordering.current_stream():
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        device().begin_capture(ordering.current_stream())
        self._pool, self._owner, Usage.kept = pool or self._pool, device(), self._storages

    def capture_end(self) -> None:
        Usage.kept = None
        self._capture = device().end_capture()

    def replay(self) -> None:
        if not self._capture:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        if self._owner is not device():
            refuse("a CUDA graph can be replayed only in the simulation that captured it")
        streams = {**self._branches, self._capture.origin: ordering.current_stream()}
        for captured, work in self._capture.steps:
            if captured not in streams:
                streams[captured] = self._branches[captured] = device().create_stream()
            work(streams[captured])

    def pool(self) -> Any:
        return self._pool

    instantiate = register_generator_state = enable_debug_mode = do_nothing


class _Capturing:
    """Stands for `torch.cuda.graph`."""

    def __init__(
        self, cuda_graph: CUDAGraph, pool: Any = None, stream: Any = None, *_: Any, **__: Any
    ) -> None:
        self.cuda_graph, self._pool = cuda_graph, pool
        self.capture_stream: Any = stream or torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._on_stream: Any = torch.cuda.stream(self.capture_stream)

    def __enter__(self) -> None:
        ordering.synchronize(None)
        self._on_stream.__enter__()
        self.cuda_graph.capture_begin(self._pool)

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        try:
            self.cuda_graph.capture_end()
        except RuntimeError:
            if error is None:  # otherwise that is the cause, and says more
                raise
        finally:
            self._on_stream.__exit__(kind, error, traceback)


def _gradients(original: Function, *args: Any, **kwargs: Any) -> Any:
    if not ordering.is_capturing():
        for gradient in tensors_in(kwargs.get("grad_outputs")):
            if first_unwritten(gradient) is not None:
                gradient.zero_()
    return original(*args, **kwargs)


def _make_graphed(original: Function, *args: Any, **kwargs: Any) -> Any:
    """PyTorch warms up the backward pass on `empty` gradients, and drops the results."""
    with Patches() as patches:
        patches.wrap(torch.autograd, "grad", _gradients)
        return original(*args, **kwargs)


def install(patches: Patches) -> None:
    for module in (torch.cuda, torch.cuda.graphs):
        patches.set(module, CUDAGraph=CUDAGraph, graph=_Capturing)
        patches.wrap(module, "make_graphed_callables", _make_graphed)
    patches.set(
        torch.cuda.graphs,
        _cuda_isCurrentStreamCapturing=ordering.is_capturing,
        _graph_pool_handle=_new_pool,
    )
    patches.callback(setattr, Usage, "kept", None)
