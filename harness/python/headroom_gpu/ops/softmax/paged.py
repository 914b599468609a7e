"""The op `decode`: a few new tokens attend to a paged cache."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call, Indices, as_int32
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_axes
from headroom_gpu.ops.softmax.scores import Scores, new_outputs

__tracebackhide__ = True


def decode(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    *,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    splits: int | None = None,
    return_lse: bool = False,
) -> Any:
    """Returns `out` [batch, length, heads, v_dim], or `(out, lse)`. It is always causal.

    q is [batch, length, heads, dim], and a cache [pages, page_size, kv_heads, dim]. `kv_lens`
    includes the new tokens. An fp8 cache holds `k / k_scale` and `v / v_scale`.
    """
    _check(q, k_cache, v_cache, page_table, kv_lens)
    options = (scale, window, softcap, alibi_slopes, sinks, k_scale, v_scale, splits)
    out, lse = _decode(q, k_cache, v_cache, page_table, kv_lens, *options)
    return (out, lse) if return_lse else out


@checks_arguments
def assert_decode(
    out: Tensor,
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    *,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    splits: int | None = None,
    lse: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `decode`."""
    _check(q, k_cache, v_cache, page_table, kv_lens)
    outputs = {"out": out, "lse": lse}
    require_outputs(outputs, new_outputs(hollow(q), v_cache.shape[3]))
    scores = Scores(True, scale, window, softcap, alibi_slopes, sinks)
    call = _call(q, k_cache, v_cache, page_table, kv_lens, scores, k_scale, v_scale, splits)
    return judge(call, outputs, tolerance, reference_flops)


def check_paged(q: Tensor, page_table: Tensor, kv_lens: Tensor) -> None:
    require_axes("q", q, "batch, length, heads, dim")
    require_axes("page_table", page_table, "batch, columns")
    require_axes("kv_lens", kv_lens, "batch")


def paged_call(
    op: str,
    q: Tensor,
    caches: Mapping[str, Tensor],
    page_table: Tensor,
    kv_lens: Tensor,
    scores: Scores,
    **options: object,
) -> Call:
    page_size = next(iter(caches.values())).shape[1]
    full = min(page_table.shape[1] * page_size, 1 << 30)  # the op's limit
    indices = {
        name: Indices(
            as_int32(name, tensor),
            torch.full(tensor.shape, assumed, dtype=torch.int32, device="cpu"),
        )
        for name, tensor, assumed in (("page_table", page_table, 0), ("kv_lens", kv_lens, full))
    }
    inputs = {"q": q, **caches, **scores.tensors(q.shape[-2])}
    return Call(op, inputs, scores.options() | options, indices)


def _check(
    q: Tensor, k_cache: Tensor, v_cache: Tensor, page_table: Tensor, kv_lens: Tensor
) -> None:
    check_paged(q, page_table, kv_lens)
    check_caches(k_cache, v_cache)


def check_caches(k_cache: Tensor, v_cache: Tensor) -> None:
    require_axes("k_cache", k_cache, "pages, page_size, kv_heads, dim")
    require_axes("v_cache", v_cache, "pages, page_size, kv_heads, v_dim")


def _call(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    scores: Scores,
    k_scale: float | None,
    v_scale: float | None,
    splits: int | None,
) -> Call:
    caches = {"k_cache": k_cache, "v_cache": v_cache}
    options = {"k_scale": k_scale, "v_scale": v_scale, "splits": splits}
    return paged_call("decode", q, caches, page_table, kv_lens, scores, **options)


def _new_outputs(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    *options: object,
) -> tuple[Tensor, Tensor]:
    _check(q, k_cache, v_cache, page_table, kv_lens)
    outputs = new_outputs(q, v_cache.shape[3])
    return outputs["out"], outputs["lse"]


@operator("decode", _new_outputs)
def _decode(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    splits: int | None = None,
) -> tuple[Tensor, Tensor]:
    out, lse = _new_outputs(q, k_cache, v_cache, page_table, kv_lens)
    scores = Scores(True, scale, window, softcap, alibi_slopes, sinks)
    call = _call(q, k_cache, v_cache, page_table, kv_lens, scores, k_scale, v_scale, splits)
    launch(call, {"out": out, "lse": lse})
    return out, lse
