"""The text of a failure that the simulator found."""

from types import TracebackType
from typing import Any

import pytest

from headroom_gpu.errors import Fault

# Between the line that launches a kernel and the simulator. --full-trace shows these too.
_HIDDEN_MODULES = ("headroom_gpu.", "triton.runtime.", "triton.compiler.")


def describe(node: pytest.Item | pytest.Collector, error: Exception, how: str | None) -> Any:
    """`how` ends the words "this exception", if it is not what the test raised."""
    note = "Only pytest.raises(hr.Fault) or xfail(raises=hr.Fault) accepts a fault."
    if not isinstance(error, Fault):
        note = "Something was not checked, so there is no verdict."
    if not error.__traceback__:  # never raised, or dropped by unittest's assertRaises
        return f"{type(error).__name__}: {error}\n{note}"
    shown = None if node.config.option.fulltrace else _without_hidden(error.__traceback__)
    info = pytest.ExceptionInfo.from_exc_info((type(error), error, shown or error.__traceback__))
    description: Any = node.repr_failure(info)
    if how and hasattr(description, "addsection"):
        description.addsection(f"this exception {how}", note)
    return description


def _without_hidden(traceback: TracebackType | None) -> TracebackType | None:
    """A copy, since pytest follows the links of the original whatever was filtered out."""
    entries = []
    while traceback:
        entries.append(traceback)
        traceback = traceback.tb_next
    copy = None
    for entry in reversed(entries):
        if not entry.tb_frame.f_globals.get("__name__", "").startswith(_HIDDEN_MODULES):
            copy = TracebackType(copy, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return copy
