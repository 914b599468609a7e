"""Tells a fault that a test asked for from one that something swallowed."""

import unittest
import weakref
from collections.abc import Iterable
from typing import Any

import pytest

from headroom_gpu.errors import Fault


def names_fault(expected: object) -> bool:
    """`Exception` would catch a fault too, but is not there for that."""
    types = expected if isinstance(expected, tuple) else (expected,)
    return any(isinstance(each, type) and issubclass(each, Fault) for each in types)


class ExpectedFaults:
    """While entered, notes what `pytest.raises(Fault)` and `assertRaises(Fault)` catch."""

    def __enter__(self) -> "ExpectedFaults":
        self._settled: weakref.WeakSet[Exception] = weakref.WeakSet()
        self._patch = pytest.MonkeyPatch()
        self._watch(type(pytest.raises(Fault)))
        self._watch(type(unittest.TestCase().assertRaises(Fault)))
        return self

    def __exit__(self, *_: object) -> None:
        self._patch.undo()

    def others(self, errors: Iterable[Exception]) -> list[Exception]:
        """Those not expected, and not given before: a nested simulation's come again as it ends."""
        others = [error for error in errors if error not in self._settled]
        self._settled.update(others)
        return others

    def _watch(self, context_class: Any) -> None:
        original = context_class.__exit__

        def leave(context: object, kind: object, error: object, traceback: object) -> object:
            __tracebackhide__ = True
            # The attribute in pytest, in pytest before 8.4, and in unittest.
            names = ("expected_exceptions", "expected_exception", "expected")
            if isinstance(error, Fault) and any(
                names_fault(getattr(context, name, None)) for name in names
            ):
                self._settled.add(error)
            return original(context, kind, error, traceback)

        self._patch.setattr(context_class, "__exit__", leave)
