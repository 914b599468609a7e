"""Answers the requests of harness/run/python, for one device."""

import importlib.util
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch

from headroom_gpu.plugins import gpu, staged, trace
from headroom_gpu.plugins.importing import Kernel, import_plugins
from headroom_gpu.plugins.marking import Unsupported
from headroom_gpu.plugins.outcomes import Message, Verdict, outcome_of
from headroom_gpu.plugins.problem import Problem, without_data
from headroom_gpu.plugins.sources import imports_stamp
from headroom_gpu.simulation import simulate


def warm_up() -> None:
    """Imports what every simulation needs. None of that depends on the architecture."""
    importlib.import_module("headroom_gpu.torch_cuda")
    if importlib.util.find_spec("triton"):
        importlib.import_module("headroom_gpu.triton_driver")


class Session:
    """A request's `ask` names a method. One that returns None has passed."""

    _kernel: Kernel
    _call: gpu.Call
    _problem: Message

    def __init__(self) -> None:
        self.copies: list[staged.Copy] = []
        self._simulated: str | None = None
        self._kernels: list[Kernel] = []
        self._import_failure: Message | None = None

    def answer(self, request: Message) -> Message:
        if self._import_failure:
            return self._import_failure
        method: Callable[[Message], Message | None] = getattr(self, f"_{request['ask']}")
        try:
            if request["ask"] == "import":
                return {"status": "pass"} | self._import(request)
            if "kernel" in request:
                self._kernel = self._kernels[request["kernel"]]
            with trace.running(self._kernel.path):
                return method(request) or {"status": "pass"}
        except BaseException as error:  # a plugin may raise anything, or call sys.exit
            outcome = outcome_of(error)
            if request["ask"] == "import":
                self._import_failure = outcome
            return outcome

    def _device(self) -> AbstractContextManager[object]:
        return simulate(self._simulated) if self._simulated else nullcontext()

    def _import(self, request: Message) -> Message:
        if request["simulated"]:
            self._simulated = request["device"]
        elif torch.cuda.is_available():
            torch.cuda.set_device(request["ordinal"])
        else:
            cause = f"PyTorch {torch.__version__} cannot use {request['device']}"
            raise Verdict("unchecked", f"{cause}; --device sim:all checks without it")
        with self._device():
            self._kernels, identity = import_plugins(request["plugins"])
        if not request["identity"]:
            described = [kernel.describe() for kernel in self._kernels]
            stamp = imports_stamp({kernel.path for kernel in self._kernels})
            return {"kernels": described, "identity": identity, "imports_stamp": stamp}
        if identity != request["identity"]:
            cause = "a Python plugin has changed since the run was set up, or marks other kernels"
            raise Verdict("unchecked", f"{cause} on {request['device']}")
        return {}

    def _supports(self, request: Message) -> None:
        mark = self._kernel.mark
        assert mark.supports
        with self._device():
            answer = Problem(mark, request, without_data).bind(mark.supports)()
        if isinstance(answer, str) and answer:
            raise Unsupported(answer)
        if answer is False:
            raise Unsupported("its `supports` returned False")

    def _take_buffers(self, request: Message) -> None:
        self._problem = request
        self.copies = [staged.Copy(each) for each in request["buffers"]]

    def _run(self, _: Message) -> Message:
        work = (self._kernel.mark, self._problem, self.copies)
        if self._simulated:
            return staged.run_simulated(self._simulated, *work)
        return staged.run_on_gpu(*work)

    def _run_in_place(self, request: Message) -> None:
        if hasattr(self, "_call"):
            del self._call  # and with it what the last kernel has allocated
        self._call = gpu.Call(self._kernel.mark, request)

    def _repeat(self, _: Message) -> None:
        self._call.repeat()

    def _deliver(self, _: Message) -> None:
        self._call.deliver()
