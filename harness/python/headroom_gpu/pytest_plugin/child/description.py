"""The text of a failure that the simulator found."""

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
    info = pytest.ExceptionInfo.from_exception(error)
    if not node.config.option.fulltrace:
        info.traceback = info.traceback.filter(_is_shown) or info.traceback
    description: Any = node.repr_failure(info)
    if how and hasattr(description, "addsection"):
        description.addsection(f"this exception {how}", note)
    return description


def _is_shown(entry: Any) -> bool:
    return not entry.frame.f_globals.get("__name__", "").startswith(_HIDDEN_MODULES)
