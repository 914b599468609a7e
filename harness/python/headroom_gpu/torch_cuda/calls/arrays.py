"""A NumPy array with unwritten elements. They are known by their poison, through any view."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ...unknown import Unknown

__tracebackhide__ = True


def _holds(values: Any, poison: Any) -> bool:
    return bool((values != values if poison != poison else values == poison).any())


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, PartlyUnwritten) else value


def watched(array: Any, mask: Any, fail: Callable[[], NoReturn]) -> Any:
    """`mask` is true where `array` holds poison. If data look the same, nothing is watched."""
    poison = array[mask][0]
    if _holds(array[~mask], poison):
        return array
    return _watch(array, poison, fail)


def _watch(array: Any, poison: Any, fail: Callable[[], NoReturn]) -> Any:
    view = array.view(PartlyUnwritten)
    view.poison, view.fail = poison, fail
    return view


class PartlyUnwritten(np.ndarray):  # type: ignore[type-arg,unused-ignore]
    """Arithmetic on floats passes a NaN on. Any other use of poison calls `fail`."""

    poison: Any
    fail: Callable[[], NoReturn]

    def __array_finalize__(self, source: Any) -> None:
        self.__dict__.update(getattr(source, "__dict__", {}))

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *inputs: Any, **options: Any) -> Any:
        poisoned = [
            value
            for value in inputs
            if isinstance(value, PartlyUnwritten) and _holds(_plain(value), value.poison)
        ]
        if targets := options.get("out"):
            options["out"] = tuple(map(_plain, targets))
        if "where" in options:
            options["where"] = _plain(options["where"])
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        if poisoned:
            has_floats = all(value.dtype.kind in "fc" for value in poisoned)
            if not (has_floats and isinstance(result, np.ndarray) and _holds(result, np.nan)):
                poisoned[0].fail()
            result = _watch(result, np.nan, poisoned[0].fail)
        return targets[0] if targets and len(targets) == 1 else result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """Some, such as `dot` and `concatenate`, use no ufunc, or drop the subclass."""
        result = super().__array_function__(function, types, args, kwargs)
        is_plain = type(result) is np.ndarray or isinstance(result, np.generic)
        if is_plain and self.dtype.kind == result.dtype.kind and _holds(result, self.poison):
            if _holds(_plain(self), self.poison):
                return _watch(result, self.poison, self.fail) if result.ndim else self.fail()
        return result

    def __getitem__(self, key: Any) -> Any:
        value = super().__getitem__(key)
        is_poison = isinstance(value, np.generic) and _holds(value, self.poison)
        return Unknown(self.fail) if is_poison else value

    def tolist(self) -> Any:
        if not _holds(_plain(self), self.poison):
            return _plain(self).tolist()
        return (
            [v if isinstance(v, Unknown) else v.tolist() for v in self] if self.ndim else self[()]
        )

    def __reduce__(self) -> Any:
        return _plain(self).__reduce__()

    def __repr__(self) -> str:
        return repr(_plain(self))

    def __str__(self) -> str:
        return str(_plain(self))
