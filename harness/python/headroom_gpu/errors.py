"""What the simulator raises. Bad input is a ValueError or a TypeError instead."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headroom_gpu.device import Launch


class Error(Exception):
    """A Fault, or Unchecked. `launch` is the launch that ended with it, if one did."""

    __module__ = "headroom_gpu"

    def __init__(self, message: str, *, kernel: str | None = None) -> None:
        super().__init__(message)
        self.kernel = kernel
        self.launch: Launch | None = None


class Fault(Error):
    """What is wrong on cards. `kind` is a row's `fault`, or "timeout" for an endless kernel."""

    __module__ = "headroom_gpu"

    def __init__(self, message: str, kind: str = "crash", *, kernel: str | None = None) -> None:
        super().__init__(message, kernel=kernel)
        self.kind = kind


class Unchecked(Error):
    """What the simulator does not know, and so gives no verdict on."""

    __module__ = "headroom_gpu"
