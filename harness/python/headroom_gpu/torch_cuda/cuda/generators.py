"""The device's random numbers. A seed gives other values than it does on a card."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch

from ..calls.devices import names_cuda, parse
from ..context import CUDA
from ..patches import Patches

_Base: Any = torch._C.Generator
_SEED_MASK = 0x5DEECE66D  # so that one seed does not give the host and the device the same values
_drawing = threading.RLock()


class DeviceGenerator(_Base):  # type: ignore[misc]
    device = CUDA

    def manual_seed(self, seed: int) -> "DeviceGenerator":
        super().manual_seed(seed ^ _SEED_MASK)
        return self

    def initial_seed(self) -> int:
        return int(super().initial_seed()) ^ _SEED_MASK

    def seed(self) -> int:
        return int(super().seed()) ^ _SEED_MASK

    def clone_state(self) -> "DeviceGenerator":
        clone = DeviceGenerator()
        clone.set_state(self.get_state())
        return clone

    def __reduce__(self) -> Any:
        return DeviceGenerator, (), self.get_state()

    def __setstate__(self, state: torch.Tensor) -> None:
        self.set_state(state)


class _AnyGenerator(type(_Base)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _Base)


class Generator(_Base, metaclass=_AnyGenerator):  # type: ignore[misc]
    """Stands for `torch.Generator`, whose constructor no mode sees."""

    def __new__(cls, device: Any = "cpu") -> Any:
        if cls is not Generator:
            return super().__new__(cls, device)
        return DeviceGenerator() if names_cuda(device) else _Base(parse(device or "cpu"))


default = DeviceGenerator()


def require_match(generator: Any, on_device: bool) -> None:
    if isinstance(generator, DeviceGenerator) != on_device:
        wanted, found = ("cuda", "cpu") if on_device else ("cpu", "cuda")
        raise RuntimeError(f"Expected a '{wanted}' device type for generator but found '{found}'")


@contextlib.contextmanager
def drawing_on_device() -> Iterator[None]:
    """Not every operator takes a generator, so the device's stands in for the host's."""
    host = torch.default_generator
    with _drawing:
        saved = host.get_state()
        host.set_state(default.get_state())
        try:
            yield
        finally:
            default.set_state(host.get_state())
            host.set_state(saved)


class _Seeding:
    host_seed: int | None = None


def install(patches: Patches) -> None:
    # A torch.manual_seed outside a simulation cannot reach the device's generator.
    def remember() -> None:
        _Seeding.host_seed = torch.initial_seed()

    if _Seeding.host_seed != torch.initial_seed():
        default.manual_seed(torch.initial_seed())
    patches.callback(remember)
    patches.set(torch, Generator=Generator)
    patches.set(torch.cuda, default_generators=(default,))
    patches.set(torch._C, _accelerator_getDefaultGenerator=lambda index: default)
