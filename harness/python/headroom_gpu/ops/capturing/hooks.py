"""Sees attention calls in PyTorch's dispatcher, where every caller ends up, and passes them on.

A torch function mode would miss the calls inside `multi_head_attention_forward`, and would turn
`nn.MultiheadAttention` off its fused path, which changes its results.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._C._functorch import is_functorch_wrapped_tensor
from torch._subclasses.fake_tensor import is_fake

from headroom_gpu.ops.capturing.contents import Attention

Observer = Callable[[Attention], None]

_aten = torch.ops.aten
_COMPOSITES = (_aten.scaled_dot_product_attention, _aten._scaled_dot_product_attention_math)
# Compiled code and fused layers call these directly.
_KERNELS = (
    _aten._scaled_dot_product_flash_attention_for_cpu,
    _aten._scaled_dot_product_flash_attention,
    _aten._scaled_dot_product_efficient_attention,
    _aten._scaled_dot_product_cudnn_attention,
    _aten._native_multi_head_attention,
)
# What those call on a GPU. Called directly, as by `causal_lower_right` or `varlen_attn`, they have
# layouts and masks of their own, which are not translated.
_INNER_KERNELS = (
    _aten._flash_attention_forward,
    _aten._efficient_attention_forward,
    _aten._cudnn_attention_forward,
)
_thread = threading.local()


@contextmanager
def observing(observe: Observer) -> Iterator[None]:
    def hook(op: Any, original: Callable[..., Any]) -> Callable[..., Any]:
        def call(keys: torch.DispatchKeySet, *arguments: Any, **keywords: Any) -> Any:
            with _outermost(arguments) as observed:
                below = keys.remove(torch.DispatchKey.BackendSelect)
                results = original(below, *arguments, **keywords)
                if observed:
                    for each in _calls_in(op, _by_name(op, arguments, keywords), results):
                        observe(each)
            return results

        return call

    with torch.library._scoped_library("aten", "IMPL") as library:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for op in (each.default for each in _COMPOSITES):
                replaced = hook(op, torch.library.get_kernel(op, "CPU").call_boxed)
                library.impl(op, replaced, "CompositeImplicitAutograd", with_keyset=True)
        for op in (each.default for each in _KERNELS + _INNER_KERNELS):
            library.impl(op, hook(op, op.redispatch), "BackendSelect", with_keyset=True)
        yield


@contextmanager
def _outermost(arguments: tuple[Any, ...]) -> Iterator[bool]:
    """Whether this call has values, and is no part of one that is already being observed. One
    under torch.func is observed further down, once its tensors are unwrapped."""
    inside = getattr(_thread, "inside", False)
    hollow = any(
        x.is_meta or is_fake(x) or is_functorch_wrapped_tensor(x)
        for x in arguments
        if isinstance(x, Tensor)
    )
    _thread.inside = inside or not hollow
    try:
        yield not (inside or hollow)
    finally:
        _thread.inside = inside


def _by_name(op: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    names = (each.name for each in op._schema.arguments)
    return dict(zip(names, arguments, strict=False)) | keywords


def _calls_in(op: Any, given: dict[str, Any], results: Any) -> Iterator[Attention]:
    if op is _aten._native_multi_head_attention.default:
        yield from _inside_fused_layer(given)
        return
    if op.overloadpacket in _INNER_KERNELS:
        yield Attention(given["query"], given["key"], given["value"], None, inner_kernel=str(op))
        return
    yield Attention(
        given["query"],
        given["key"],
        given["value"],
        results if isinstance(results, Tensor) else results[0],
        mask=given.get("attn_mask", given.get("attn_bias")),
        dropout_p=given.get("dropout_p", 0.0),
        is_causal=given.get("is_causal", False),
        scale=given.get("scale"),
        bottom_right=op is _aten._scaled_dot_product_flash_attention.default,
    )


def _inside_fused_layer(given: dict[str, Any]) -> Iterator[Attention]:
    """The fused layer keeps its q, k and v to itself, so they are projected again. There is no
    `out` to save. A nested batch gives a call for each sequence."""
    inputs = [given[name] for name in ("query", "key", "value")]
    batches = [inputs]
    if inputs[0].is_nested:
        batches = [
            [x[None] for x in one] for one in zip(*(x.unbind() for x in inputs), strict=True)
        ]
    mask = given.get("mask")
    if mask is not None:
        mask = ~mask.bool()  # here true hides a key
        if mask.dim() == 2 and given.get("mask_type") == 1:  # a mask of each sequence's padding
            mask = mask[:, None, None]
    weights, biases = given["qkv_weight"].chunk(3), given["qkv_bias"].chunk(3)
    for batch in batches:
        q, k, v = (
            F.linear(x, weight, bias).view(*x.shape[:2], given["num_head"], -1).transpose(1, 2)
            for x, weight, bias in zip(batch, weights, biases, strict=True)
        )
        yield Attention(q, k, v, None, mask)
