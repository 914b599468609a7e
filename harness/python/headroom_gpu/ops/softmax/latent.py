"""The op `mla_decode`: decode with one KV head, whose value is the start of its key."""

from typing import Any

from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_axes
from headroom_gpu.ops.softmax.paged import check_paged, paged_call
from headroom_gpu.ops.softmax.scores import Scores, new_outputs

__tracebackhide__ = True

V_DIM = 512


def mla_decode(
    q: Tensor,
    kv_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    *,
    v_dim: int = V_DIM,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    splits: int | None = None,
    return_lse: bool = False,
) -> Any:
    """`decode` from one `kv_cache` [pages, page_size, dim]. Returns `out`, or `(out, lse)`."""
    _check(q, kv_cache, page_table, kv_lens, v_dim)
    options = (v_dim, scale, window, softcap, alibi_slopes, sinks, k_scale, splits)
    out, lse = _mla_decode(q, kv_cache, page_table, kv_lens, *options)
    return (out, lse) if return_lse else out


@checks_arguments
def assert_mla_decode(
    out: Tensor,
    q: Tensor,
    kv_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    *,
    v_dim: int = V_DIM,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    splits: int | None = None,
    lse: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `mla_decode`."""
    _check(q, kv_cache, page_table, kv_lens, v_dim)
    outputs = {"out": out, "lse": lse}
    require_outputs(outputs, new_outputs(hollow(q), v_dim))
    scores = Scores(True, scale, window, softcap, alibi_slopes, sinks)
    call = _call(q, kv_cache, page_table, kv_lens, scores, v_dim, k_scale, splits)
    return judge(call, outputs, tolerance, reference_flops)


def _check(q: Tensor, kv_cache: Tensor, page_table: Tensor, kv_lens: Tensor, v_dim: int) -> None:
    check_paged(q, page_table, kv_lens)
    check_latent(q, kv_cache, v_dim)


def check_latent(q: Tensor, kv_cache: Tensor, v_dim: int) -> None:
    require_axes("kv_cache", kv_cache, "pages, page_size, dim")
    if not 0 < v_dim <= q.shape[-1]:
        raise ValueError(f"v_dim is {v_dim}; it must be from 1 to q's {q.shape[-1]} channels")


def _call(
    q: Tensor,
    kv_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    scores: Scores,
    v_dim: int,
    k_scale: float | None,
    splits: int | None,
) -> Call:
    caches = {"kv_cache": kv_cache}
    options = {"v_dim": v_dim, "k_scale": k_scale, "splits": splits}
    return paged_call("mla_decode", q, caches, page_table, kv_lens, scores, **options)


def _new_outputs(
    q: Tensor,
    kv_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    v_dim: int = V_DIM,
    *options: object,
) -> tuple[Tensor, Tensor]:
    _check(q, kv_cache, page_table, kv_lens, v_dim)
    outputs = new_outputs(q, v_dim)
    return outputs["out"], outputs["lse"]


@operator("mla_decode", _new_outputs)
def _mla_decode(
    q: Tensor,
    kv_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    v_dim: int = V_DIM,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    splits: int | None = None,
) -> tuple[Tensor, Tensor]:
    out, lse = _new_outputs(q, kv_cache, page_table, kv_lens, v_dim)
    scores = Scores(True, scale, window, softcap, alibi_slopes, sinks)
    call = _call(q, kv_cache, page_table, kv_lens, scores, v_dim, k_scale, splits)
    launch(call, {"out": out, "lse": lse})
    return out, lse
