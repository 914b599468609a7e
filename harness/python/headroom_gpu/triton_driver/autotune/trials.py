"""A launch that only tries a config."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

from triton.runtime import driver

from ...device import Buffer, Device, Launch, Region
from ...device.memory import PAGE_BYTES
from ...errors import Fault, Unchecked
from .call import Call
from .rounding import F32, collecting_code, inner_rounding

__tracebackhide__ = True


class ChangedPage(NamedTuple):
    buffer: int  # Its address.
    before: bytes
    after: bytes
    was_unwritten: bool  # Wholly.


class Trial(NamedTuple):
    config: Any
    pages: dict[int, ChangedPage]  # By address.
    launch: Launch | None  # None for an empty grid.
    rounding: float  # What its arithmetic allows, as a share of the largest value.


def try_and_undo(device: Device, call: Call, config: Any) -> Trial:
    """Memory is left as it was, so no config finds what another has written."""
    with device.undoing(), collecting_code() as code:
        launch = try_for_good(device, call, config)
        buffers = {at: found for at in device.undoable_pages() if (found := device.find(at))}
        after = {address: _read_page(buffer, address) for address, buffer in buffers.items()}
    pages = {}
    for address, buffer in buffers.items():
        before = _read_page(buffer, address)
        was_unwritten = device.first_written(Region(address, len(before))) is None
        pages[address] = ChangedPage(buffer.address, before, after[address], was_unwritten)
    return Trial(config, pages, launch, max(map(inner_rounding, code), default=F32))


def try_for_good(device: Device, call: Call, config: Any) -> Launch | None:
    earlier = len(device.launches)
    try:
        call.launch(config)
    except (Fault, Unchecked) as error:
        error.args = (f"{error}\n  under the config {config}",)
        raise
    finally:
        launches = device.launches[earlier:]
        for launch in launches:
            launch.trial = True
    # On a card, other work between the trials keeps a dependent launch from overlapping one.
    device.host_work("autotuning", driver.active.get_current_stream(0), [], [])
    return next(reversed(launches), None)


def _read_page(buffer: Buffer, address: int) -> bytes:
    offset = address - buffer.address
    return ctypes.string_at(buffer.host_pointer + offset, min(PAGE_BYTES, buffer.nbytes - offset))
