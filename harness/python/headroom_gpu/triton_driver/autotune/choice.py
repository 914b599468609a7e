"""Compares what the configs wrote, and picks the one whose result the caller will see."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...device import Device
from ...errors import Unchecked
from .call import Call
from .trials import Trial

if TYPE_CHECKING:
    from .comparison import Disagreement

__tracebackhide__ = True


def choose(device: Device, call: Call, trials: list[Trial]) -> Trial:
    """The likeliest to be wrong, for the caller's test to judge. If all agree, it is the least
    precise. Otherwise it leaves out what others write, or else the fewest agree with it."""
    disagreements = _compare(device, call, trials)
    if not disagreements:
        return max(trials, key=lambda trial: trial.rounding)

    def suspicion(index: int) -> tuple[int, int, int]:
        omitted = sum(found.omitted[index] for found in disagreements)
        return omitted, -min(found.allies[index] for found in disagreements), index

    def describe(found: Disagreement) -> str:
        first, second = (trials[index].config for index in found.pair)
        return (
            f"kernel {call.name}: its autotune configs disagree about {found.place}, which is "
            f"{found.values[0]} under ({first}) and {found.values[1]} under ({second})"
        )

    for found in disagreements:
        if found.is_unexplained:
            device.fail(
                Unchecked(
                    f"{describe(found)}. A test sees only one of these results. If both are "
                    "right, check one config, with autotune=1"
                )
            )
    chosen = trials[max(range(len(trials)), key=suspicion)]
    if named := [found for found in disagreements if found.place]:
        device.hazard(
            f"{describe(named[0])}. The result is that of ({chosen.config})", chosen.launch
        )
    return chosen


def _compare(device: Device, call: Call, trials: list[Trial]) -> list[Disagreement]:
    tensors = list(call.tensors())
    if not tensors or all(trial.pages == trials[0].pages for trial in trials):
        return []
    from .comparison import compare  # It needs PyTorch, which is there if a tensor is.

    rounding = max(trial.rounding for trial in trials)
    return compare(device, tensors, [trial.pages for trial in trials], rounding)
