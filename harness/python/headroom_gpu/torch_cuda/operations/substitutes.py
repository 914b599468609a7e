"""Runs a device's operator on the CPU, which lacks a few and rounds a few worse."""

import re
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from ..context import Args, Kwargs, refuse
from ..tensors.memory import require_room
from .operators import Operator

__tracebackhide__ = True

_NO_MEMORY = re.compile(r"DefaultCPUAllocator: .* allocate (\d+) bytes")
_PRODUCTS = frozenset({"mm", "bmm", "addmm", "baddbmm"})
_HALVES = (torch.float16, torch.bfloat16)
_FP8 = (torch.float8_e4m3fn, torch.float8_e5m2)
# PyTorch 2.9 cannot index fp8 on the CPU, so these pick its bytes.
_PICKING = frozenset({"index", "index_select", "gather"})
# The CPU sums these in the tensors' own type, which spoils a test's reference. A card uses float.
_SUMMED_IN_FLOAT = frozenset(
    "native_layer_norm native_layer_norm_backward native_group_norm native_group_norm_backward "
    "native_batch_norm_backward embedding_dense_backward nll_loss_forward nll_loss2d_forward "
    "convolution convolution_backward".split()
)


def run_on_cpu(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    if operator.name in _PRODUCTS and operator.function._overloadname.startswith("dtype"):
        return _product_with_out_dtype(operator, args, kwargs)
    if operator.name in _PRODUCTS and not (args[1].is_floating_point() or args[1].is_complex()):
        raise NotImplementedError(f'"{operator.name}_cuda" not implemented for {args[1].dtype}')
    if operator.name == "histc" and not args[0].is_floating_point() and not kwargs:
        return operator.function(args[0].double(), *args[1:]).to(args[0].dtype)
    if operator.name in _SUMMED_IN_FLOAT and args[0].dtype in _HALVES and not kwargs:
        return _in_float(operator, args)
    if operator.name in _PICKING and args[0].dtype in _FP8 and not kwargs:
        return operator.function(args[0].view(torch.uint8), *args[1:]).view(args[0].dtype)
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


def _in_float(operator: Operator, args: Args) -> Any:
    dtype = args[0].dtype
    named = zip(operator.function._schema.arguments, args, strict=False)
    learned = (value for argument, value in named if argument.name in ("input", "weight", "bias"))
    if any(isinstance(value, Tensor) and value.dtype is not dtype for value in learned):
        return operator.function(*args)  # it then sums in float, or refuses the mixture
    result = operator.function(
        *(a.float() if isinstance(a, Tensor) and a.dtype is dtype else a for a in args)
    )
    if operator.name == "native_layer_norm":  # whose statistics a card keeps in float
        return result[0].to(dtype), *result[1:]
    return tree_map_only(Tensor, lambda tensor: tensor.to(dtype), result)


def _product_with_out_dtype(operator: Operator, args: Args, kwargs: Kwargs) -> Tensor:
    *factors, dtype = args
    options = {name: value for name, value in kwargs.items() if name != "out"}
    product: Tensor = getattr(torch, operator.name)(*(f.float() for f in factors), **options)
    if "out" not in kwargs:
        return product.to(dtype)
    out: Tensor = kwargs["out"]
    return out.resize_(product.shape).copy_(product)
