"""A number that the simulator cannot give: a time, or an element that nothing has written."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NoReturn

__tracebackhide__ = True


class Unknown(float):
    """A NaN that may be printed and computed with. To decide anything by it calls `fail`."""

    fail: Callable[[], NoReturn]
    is_positive: bool

    def __new__(cls, fail: Callable[[], NoReturn], *, is_positive: bool = False) -> Unknown:
        value = super().__new__(cls, math.nan)
        value.fail, value.is_positive = fail, is_positive
        return value

    def _any_result(self, *operands: object) -> Any:
        if not all(isinstance(operand, (int, float)) for operand in operands):
            return NotImplemented
        return Unknown(self.fail)

    def _result_keeping_sign(self, other: object) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        is_positive = other.is_positive if isinstance(other, Unknown) else other > 0
        return Unknown(self.fail, is_positive=self.is_positive and is_positive)

    def _decide(self, *_: object) -> Any:
        self.fail()

    def _is_above(self, other: object) -> bool:
        is_bound = isinstance(other, (int, float)) and not isinstance(other, Unknown)
        return (self.is_positive and is_bound and other <= 0) or self.fail()  # type: ignore[operator]

    def _is_not_above(self, other: object) -> bool:
        return not self._is_above(other)

    def __bool__(self) -> bool:
        return self._is_above(0)

    def __round__(self, digits: Any = None) -> Any:
        return Unknown(self.fail)

    def __reduce__(self) -> tuple[type[float], tuple[str]]:
        return float, ("nan",)

    __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__ = __radd__ = _result_keeping_sign
    __sub__ = __rsub__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _any_result
    __pow__ = __rpow__ = __neg__ = __pos__ = __abs__ = _any_result
    __gt__ = __ge__ = __ne__ = _is_above
    __lt__ = __le__ = __eq__ = _is_not_above
    __int__ = __index__ = __trunc__ = __floor__ = __ceil__ = __hash__ = _decide
