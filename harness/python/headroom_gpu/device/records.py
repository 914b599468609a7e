"""A kernel, and what one launch of it did."""

from dataclasses import dataclass, field
from typing import Any

from headroom_gpu.errors import Fault, Unchecked

Extents = tuple[int, int, int]


@dataclass(frozen=True)
class Kernel:
    """An entry of some PTX. It belongs to no device, and is loaded when first launched on each.

    PTX does not say how many registers a thread gets; give what ptxas reports, if it is known.
    """

    ptx: str = field(repr=False)
    name: str
    registers: int | None = field(default=None, kw_only=True)
    spill_bytes: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.ptx, str) or not isinstance(self.name, str):
            raise TypeError("a Kernel takes the text of its PTX, and its name, each as a str")
        for name, most in (("registers", 255), ("spill_bytes", (1 << 31) - 1)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and 0 <= value <= most):
                raise ValueError(f"{name} must be an int from 0 to {most}, not {value!r}")


@dataclass(eq=False, slots=True)
class Launch:
    """The fields after `block` have the names and meanings of a row's JSON."""

    name: str
    grid: Extents
    block: Extents
    device: str
    status: str = "pass"
    fault: str | None = None
    reason: str | None = field(default=None, repr=False)
    counters: dict[str, int] = field(default_factory=dict, repr=False)  # empty unless it passed
    resources: dict[str, Any] = field(default_factory=dict, repr=False)
    hazards: list[str] = field(default_factory=list, repr=False)
    suppressed: list[str] = field(default_factory=list, repr=False)
    lines: list[dict[str, Any]] = field(default_factory=list, repr=False)
    kernel_hash: str | None = field(default=None, repr=False)
    ptx_target: str | None = field(default=None, repr=False)
    output: str = field(default="", repr=False)  # what it printed
    error: Fault | Unchecked | None = field(default=None, repr=False)  # what it raised
    trial: bool = field(default=False, repr=False)  # it only tried an autotuner's config

    def end_with(self, error: Fault | Unchecked) -> None:
        kind = error.kind if isinstance(error, Fault) else "unchecked"
        self.status, self.fault = (
            (kind, None) if kind in ("unchecked", "timeout") else ("fault", kind)
        )
        self.reason = str(error).removeprefix(f"{kind}: ")
        self.error = error
        error.launch = self
        error.kernel = self.name
