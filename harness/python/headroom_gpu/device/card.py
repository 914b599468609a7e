"""The cards and architectures that can be simulated."""

import ctypes
import json
from dataclasses import dataclass

from headroom_gpu.device import library


@dataclass(frozen=True)
class Card:
    """Its limits have the names of hr_limits.h. Shared memory is in bytes."""

    id: str  # such as "sim:9.0" or "sim:h100-sxm"
    name: str  # as its driver gives it
    cc: int  # 90 for 9.0
    multiprocessors: int
    l2_bytes: int
    memory_bytes: int
    shared_per_block: int  # with the opt-in
    shared_per_multiprocessor: int
    shared_reserved_per_block: int
    threads_per_block: int
    threads_per_multiprocessor: int
    blocks_per_multiprocessor: int
    registers_per_multiprocessor: int

    @property
    def stored_name(self) -> str:
        """A row's `device_name`, which must differ from the real card's."""
        return "simulated " + self.name.removeprefix("simulated ")

    @property
    def capability(self) -> tuple[int, int]:
        return divmod(self.cc, 10)


def find_card(name: str | float) -> Card:
    """Takes a compute capability such as "9.0", 90 or "sm_90", or a card such as "h100-sxm"."""
    if isinstance(name, bool) or not isinstance(name, (str, int, float)):
        raise TypeError(f'a device is named as "9.0", "sm_90" or "h100-sxm", not as {name!r}')
    plain = str(name).strip().lower().removeprefix("sim:")
    limits = ctypes.c_char_p()
    with library.lock:
        if failure := library.load().hr_py_find_card(library.text(plain), ctypes.byref(limits)):
            raise library.exception(failure)
        return Card(**json.loads(limits.value or b""))
