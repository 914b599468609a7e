"""Temporary changes to Triton's classes and modules."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

_ABSENT = object()


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Sets an attribute for a while. A library that wraps the value meanwhile keeps its wrapper."""
    before = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if not (callable(value) and vars(owner).get(name) is not value):
            if before is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, before)


class SeparateCache:
    """Put on a class, it hides each instance's own cache behind one that belongs to `scope`."""

    def __init__(self, name: str, scope: Hashable, make_empty: Callable[[Any], object]) -> None:
        self._name = name
        self._scope = scope
        self._make_empty = make_empty

    def __get__(self, instance: object, owner: type | None = None) -> object:
        if instance is None:
            return self
        caches = self._caches(instance)
        if self._scope not in caches:
            caches[self._scope] = self._make_empty(instance)
        return caches[self._scope]

    def __set__(self, instance: object, cache: object) -> None:
        # An instance that is made during a simulation needs its own cache afterwards.
        vars(instance).setdefault(self._name, self._make_empty(instance))
        self._caches(instance)[self._scope] = cache

    def _caches(self, instance: object) -> dict[Hashable, object]:
        caches: dict[Hashable, object] = vars(instance).setdefault(f"_simulated_{self._name}", {})
        return caches
