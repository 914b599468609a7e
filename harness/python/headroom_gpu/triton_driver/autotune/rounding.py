"""How far rounding alone can set two configs' results apart, going by the kernel's Triton IR."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Shares of a buffer's largest value. They allow for several roundings, or for a long sum's.
BF16 = 2**-6
F16 = 2**-9  # And tf32.
F32 = 2**-16

_OPERATION = re.compile(
    r'^\s*(?:(%[\w.$-]+)(?::\d+)? = )?"?([a-z]+\.[\w.]+)(.*?)(?: loc\(.*)?$', re.M
)
_VALUE = re.compile(r"%[\w.$-]+")
_STORES = ("tt.store", "tt.descriptor_store")
_ROUNDING = re.compile(
    r"arith\.(truncf|[su]itofp|(add|sub|mul|div|rem)f)|math\..*"
    r"|tt\.(fp_to_fp|dot.*|atomic_rmw|descriptor_reduce|.*elementwise.*)"
)

_launched: ContextVar[list[str | None] | None] = ContextVar("launched", default=None)


@contextmanager
def collecting_code() -> Iterator[list[str | None]]:
    """Gives the IR of each kernel that is launched inside."""
    code: list[str | None] = []
    token = _launched.set(code)
    try:
        yield code
    finally:
        _launched.reset(token)


def note_launch(ir: str | None) -> None:
    if (code := _launched.get()) is not None:
        code.append(ir)


def inner_rounding(ir: str | None) -> float:
    """That of the narrowest type that the kernel computes with. Gluon has no such IR."""
    if ir is None:
        return BF16
    operations = _OPERATION.findall(ir)
    used = {
        value
        for _, name, rest in operations
        if name not in _STORES
        for value in _VALUE.findall(rest)
    }
    coarsest = F32
    for result, name, rest in operations:
        if name == "tt.dot" and "inputPrecision" in rest and "xf32> *" in rest:
            coarsest = max(coarsest, F16)
        if (
            name in ("arith.truncf", "tt.fp_to_fp", "arith.fptosi", "arith.fptoui")
            and result not in used
        ):
            continue  # It rounds only the element that is stored.
        result_type = re.split(r" to |->| : ", rest)[-1] if "reduce" not in name else rest
        if name.startswith("arith.fpto") or (
            _ROUNDING.fullmatch(name) and re.search(r"bf16|f8E", result_type)
        ):
            return BF16
        if _ROUNDING.fullmatch(name) and "f16" in result_type:
            coarsest = max(coarsest, F16)
    return coarsest
