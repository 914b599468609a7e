"""Checks CUDA and Triton kernels on every architecture, with no GPU. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING

# pytest imports this package in every session, and PyTorch takes seconds to import. So a name's
# module is loaded when the name is first used.
_MODULES = {
    "Error": "errors",
    "Fault": "errors",
    "Unchecked": "errors",
    "Card": "device",
    "Kernel": "device",
    "Launch": "device",
    "Simulation": "simulation",
    "simulate": "simulation",
}

if TYPE_CHECKING:
    from headroom_gpu.device import Card as Card
    from headroom_gpu.device import Kernel as Kernel
    from headroom_gpu.device import Launch as Launch
    from headroom_gpu.errors import Error as Error
    from headroom_gpu.errors import Fault as Fault
    from headroom_gpu.errors import Unchecked as Unchecked
    from headroom_gpu.simulation import Simulation as Simulation
    from headroom_gpu.simulation import simulate as simulate
else:  # hidden from type checkers, which would take any name for valid

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
