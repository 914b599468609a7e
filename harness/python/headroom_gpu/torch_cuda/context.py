"""What the rest of the package shares: the current device, and each thread's call in progress."""

import contextlib
import enum
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch
from torch._C._dynamo import eval_frame

from ..device import Device
from ..errors import Unchecked

__tracebackhide__ = True

Function = Callable[..., Any]
Args = tuple[Any, ...]
Kwargs = dict[str, Any]

_get_mode, _FAKE = torch._C._get_dispatch_mode, torch._C._TorchDispatchModeKey.FAKE
CPU = torch.device("cpu")
CUDA = torch.device("cuda", 0)


class Place(enum.Enum):
    HOST = enum.auto()
    PINNED = enum.auto()
    DEVICE = enum.auto()
    # C++ code sees only CPU tensors, so what it makes from nothing names no device. Such a tensor
    # counts as on the device if its call's arguments are, and may meet host tensors.
    GUESSED = enum.auto()


ON_DEVICE = (Place.DEVICE, Place.GUESSED)


class Call:
    """A call of PyTorch from Python, which may run many operators."""

    __slots__ = ("arguments", "target")

    def __init__(self, arguments: Any = (), target: Place | None = None) -> None:
        self.arguments = arguments
        self.target = target  # where the caller asked for the result to be


class _Thread(threading.local):
    call = Call()
    stream_id = 0
    in_graph = False  # of torch.compile, in which "cpu" means the device
    is_compiling = False


thread = _Thread()


def run_as(call: Call, function: Function, args: Args, kwargs: Kwargs) -> Any:
    outer, thread.call = thread.call, call
    try:
        return function(*args, **kwargs)
    finally:
        thread.call = outer


class Shared:
    device: Device | None = None
    function_mode: Any = None
    dispatch_mode: Any = None


def device() -> Device:
    if Shared.device is None:
        raise RuntimeError("the simulated cuda device exists only inside headroom_gpu.simulate")
    return Shared.device


def refuse(what: str) -> NoReturn:
    device().fail(Unchecked(what))


@contextlib.contextmanager
def plain() -> Iterator[None]:
    """Inside, every tensor is the CPU tensor that it really is, and nothing is followed."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


@contextlib.contextmanager
def seeing_calls() -> Iterator[None]:
    """PyTorch suspends a mode while it handles a call. The user's code within needs it back."""
    modes = torch.overrides._get_current_function_mode_stack()  # type: ignore[no-untyped-call]
    with contextlib.ExitStack() as stack:
        if Shared.device is not None and Shared.function_mode not in modes:
            stack.enter_context(Shared.function_mode)
        yield


@contextlib.contextmanager
def seeing_operators() -> Iterator[None]:
    """The same for the operators within an operator. PyTorch also suspends lazy signs and zeros."""
    allow, key = torch._C._SetExcludeDispatchKeyGuard, torch._C.DispatchKey
    torch._C._push_on_torch_dispatch_stack(Shared.dispatch_mode)
    try:
        with allow(key.Conjugate, False), allow(key.Negative, False), allow(key.ZeroTensor, False):
            yield
    finally:
        torch._C._pop_torch_dispatch_stack(None)


@contextlib.contextmanager
def in_users_kernel() -> Iterator[None]:
    outer, thread.in_graph = thread.in_graph, False
    try:
        with seeing_operators(), torch._C._EnableTorchFunction(), seeing_calls():
            yield
    finally:
        thread.in_graph = outer


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """The modes let all pass, since a compiler's own tensors are on the host."""
    outer, thread.is_compiling = thread.is_compiling, True
    try:
        yield
    finally:
        thread.is_compiling = outer


@contextlib.contextmanager
def in_graph() -> Iterator[None]:
    """For code that was traced on CPU tensors. All that it makes is on the device."""
    outer, thread.in_graph = thread.in_graph, True
    try:
        with torch._C._EnableTorchFunction(), seeing_calls():
            yield
    finally:
        thread.in_graph = outer


def is_passing() -> bool:
    return Shared.device is None or thread.is_compiling or bool(_get_mode(_FAKE))


def never_compiled(function: Function) -> None:
    """Within a compiled function, Dynamo would otherwise compile this and what it calls."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
