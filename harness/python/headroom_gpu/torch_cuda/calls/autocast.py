"""`torch.autocast("cuda")`. PyTorch's own casts for it pass over CPU tensors."""

import contextlib
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from ..context import Args, Function, Kwargs

# The lists of the "CUDA Op-Specific Behavior" section of torch.amp's documentation.
_LOWER = frozenset(
    "addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d conv3d conv_tbc "
    "conv_transpose1d conv_transpose2d conv_transpose3d convolution einsum gru_cell "
    "linalg_multi_dot linalg_vecdot linear lstm_cell matmul mm mv prelu rmatmul rnn_relu_cell "
    "rnn_tanh_cell scaled_dot_product_attention".split()
)
_FLOAT32 = frozenset(
    "acos asin binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss "
    "cosine_similarity cross_entropy dist erfinv exp expm1 group_norm hinge_embedding_loss "
    "huber_loss interpolate kl_div l1_loss layer_norm log log10 log1p log2 logsumexp "
    "margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss native_layer_norm "
    "nll_loss normalize pdist poisson_nll_loss pow rdiv reciprocal renorm rpow rsqrt rtruediv "
    "sinh smooth_l1_loss soft_margin_loss softplus tan triplet_margin_loss".split()
    + (
        ["rms_norm"]
        if torch._C._dispatch_has_kernel_for_dispatch_key("aten::rms_norm", "AutocastCUDA")
        else []
    )
)
_FLOAT32_UNLESS_TOLD = frozenset(
    "cumprod cumsum linalg_matrix_norm linalg_norm linalg_vector_norm log_softmax norm prod "
    "softmax softmin sum".split()
)
_WIDEST = frozenset(
    "addcdiv addcmul atan2 bilinear cross dot grid_sample index_put scatter_add tensordot "
    "vdot".split()
)


def is_eligible(value: object) -> bool:
    return (
        isinstance(value, Tensor) and value.is_floating_point() and value.dtype is not torch.float64
    )


def name_of(function: Function) -> str:
    name: str = getattr(function, "__name__", "").partition(".")[0]
    return name[2:-2] if name.startswith("__") else name


def dtype_for(name: str, args: Args, kwargs: Kwargs) -> torch.dtype | None:
    lower = torch.get_autocast_dtype("cuda")
    if kwargs.get("out") is not None:
        return None
    if name in _LOWER:
        return lower
    if name in _FLOAT32:
        return torch.float32
    if name in _FLOAT32_UNLESS_TOLD:
        is_told = any(isinstance(value, torch.dtype) for value in (*args, *kwargs.values()))
        return None if is_told else torch.float32
    if name in _WIDEST:
        dtypes = {leaf.dtype for leaf in tree_leaves((args, kwargs)) if is_eligible(leaf)}
        return torch.float32 if torch.float32 in dtypes else None
    if name == "binary_cross_entropy":
        raise RuntimeError("torch.nn.functional.binary_cross_entropy is unsafe to autocast.")
    return None


def _cast(dtype: torch.dtype, arguments: Any) -> Any:
    return tree_map_only(Tensor, lambda t: t.to(dtype) if is_eligible(t) else t, arguments)


@contextlib.contextmanager
def _cpu_autocast(enabled: bool) -> Iterator[None]:
    was_enabled, dtype = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")
    torch.set_autocast_enabled("cpu", enabled)
    torch.set_autocast_dtype("cpu", torch.get_autocast_dtype("cuda"))
    try:
        yield
    finally:
        torch.set_autocast_enabled("cpu", was_enabled)
        torch.set_autocast_dtype("cpu", dtype)


def run(function: Function, args: Args, kwargs: Kwargs) -> Any:
    """For a call on device tensors, to which `autocast("cpu")` does not apply."""
    name, enabled = name_of(function), torch.is_autocast_enabled("cuda")
    dtype = dtype_for(name, args, kwargs) if enabled else None
    if dtype is not None:
        args, kwargs = _cast(dtype, (args, kwargs))
    # The calls that this one makes are not seen, and the CPU's rules for them are the same.
    is_layer = isinstance(function, FunctionType) and name == "multi_head_attention_forward"
    with _cpu_autocast(enabled and (is_layer or name in ("lstm", "gru", "rnn_tanh", "rnn_relu"))):
        return function(*args, **kwargs)
