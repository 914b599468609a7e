"""Runs a device's operator on the CPU, which lacks a few."""

import re
from typing import Any

import torch
from torch import Tensor

from ..context import Args, Kwargs, refuse
from ..tensors.memory import require_room
from .operators import Operator

__tracebackhide__ = True

_NO_MEMORY = re.compile(r"DefaultCPUAllocator: .* allocate (\d+) bytes")
_PRODUCTS = frozenset({"mm", "bmm", "addmm", "baddbmm"})


def run_on_cpu(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    if operator.name in _PRODUCTS and operator.function._overloadname.startswith("dtype"):
        return _product_with_out_dtype(operator, args, kwargs)
    try:
        return operator.function(*args, **kwargs)
    except NotImplementedError as error:
        if "'CPU' backend" not in str(error):
            raise
    except RuntimeError as error:
        if not (failure := _NO_MEMORY.search(str(error))):
            raise
        require_room(int(failure[1]))
        refuse(f"{operator.label} needs {failure[1]} bytes, which fit the card but not this host")
    refuse(f"{operator.label} has no version for the CPU, where PyTorch's own operations run")


def _product_with_out_dtype(operator: Operator, args: Args, kwargs: Kwargs) -> Tensor:
    *factors, dtype = args
    options = {name: value for name, value in kwargs.items() if name != "out"}
    product: Tensor = getattr(torch, operator.name)(*(f.float() for f in factors), **options)
    if "out" not in kwargs:
        return product.to(dtype)
    out: Tensor = kwargs["out"]
    return out.resize_(product.shape).copy_(product)
