"""The op `paged_prefill`: single tokens and long chunks attend to a paged cache in one launch."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call, Indices, batch_of, ragged_ends
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_axes
from headroom_gpu.ops.softmax.paged import check_caches, paged_call
from headroom_gpu.ops.softmax.scores import Scores, new_outputs

__tracebackhide__ = True


def paged_prefill(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    cu_seqlens_q: Tensor,
    *,
    causal: bool = True,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    chunk: int | None = None,
    tree_mask: Tensor | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    splits: int | None = None,
    max_seqlen_q: int | None = None,
    return_lse: bool = False,
) -> Any:
    """`decode` for a q of [tokens, heads, dim]. Returns `out`, or `(out, lse)`.

    `tree_mask` [tokens, longest chunk], bool or uint8, says which new tokens each one sees. With
    lengths on a GPU, `max_seqlen_q` helps to choose the splits.
    """
    batch = _Batch(q, k_cache, v_cache, page_table, kv_lens, cu_seqlens_q)
    batch.check()
    scores = (causal, scale, window, softcap, alibi_slopes, sinks)
    options = (chunk, tree_mask, k_scale, v_scale, splits, max_seqlen_q)
    out, lse = _paged_prefill(*batch, *scores, *options)
    return (out, lse) if return_lse else out


@checks_arguments
def assert_paged_prefill(
    out: Tensor,
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    cu_seqlens_q: Tensor,
    *,
    causal: bool = True,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    chunk: int | None = None,
    tree_mask: Tensor | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    splits: int | None = None,
    max_seqlen_q: int | None = None,
    lse: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `paged_prefill`."""
    batch = _Batch(q, k_cache, v_cache, page_table, kv_lens, cu_seqlens_q)
    batch.check()
    outputs = {"out": out, "lse": lse}
    require_outputs(outputs, new_outputs(hollow(q), v_cache.shape[3]))
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    call = batch.call(
        scores,
        tree_mask,
        max_seqlen_q,
        chunk=chunk,
        k_scale=k_scale,
        v_scale=v_scale,
        splits=splits,
    )
    return judge(call, outputs, tolerance, reference_flops)


class _Batch(NamedTuple):
    q: Tensor
    k_cache: Tensor
    v_cache: Tensor
    page_table: Tensor
    kv_lens: Tensor
    cu_seqlens_q: Tensor

    def check(self) -> None:
        require_axes("q", self.q, "tokens, heads, dim")
        check_caches(self.k_cache, self.v_cache)
        require_axes("page_table", self.page_table, "batch, columns")
        require_axes("kv_lens", self.kv_lens, "batch")
        batch_of("cu_seqlens_q", self.cu_seqlens_q)

    def call(
        self, scores: Scores, tree_mask: Tensor | None, max_seqlen_q: int | None, **options: object
    ) -> Call:
        q, k_cache, v_cache, page_table, kv_lens, ends = self
        caches = {"k_cache": k_cache, "v_cache": v_cache}
        call = paged_call("paged_prefill", q, caches, page_table, kv_lens, scores, **options)
        indices = dict(call.indices)
        # What a sequence's new tokens cannot outnumber.
        bounds = {"what a row of page_table holds": page_table.shape[1] * k_cache.shape[1]}
        if max_seqlen_q is not None:
            bounds["max_seqlen_q"] = max_seqlen_q
        if tree_mask is not None:
            indices["tree_mask"] = _tree(tree_mask)
            bounds["the width of tree_mask"] = tree_mask.shape[1]
        least = min(bounds.items(), key=lambda bound: bound[1])
        indices["cu_seqlens_q"] = ragged_ends("cu_seqlens_q", ends, q.shape[0], *least)
        return replace(call, indices=indices)


def _tree(mask: Tensor) -> Indices:
    require_axes("tree_mask", mask, "tokens, new tokens")
    if mask.dtype not in (torch.bool, torch.uint8):
        raise TypeError(f"tree_mask is {mask.dtype}; it must be torch.bool or torch.uint8")
    return Indices(mask.view(torch.uint8), torch.ones(mask.shape, dtype=torch.uint8, device="cpu"))


def _new_outputs(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    cu_seqlens_q: Tensor,
    *options: object,
) -> tuple[Tensor, Tensor]:
    _Batch(q, k_cache, v_cache, page_table, kv_lens, cu_seqlens_q).check()
    outputs = new_outputs(q, v_cache.shape[3])
    return outputs["out"], outputs["lse"]


@operator("paged_prefill", _new_outputs)
def _paged_prefill(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    kv_lens: Tensor,
    cu_seqlens_q: Tensor,
    causal: bool = True,
    scale: float | None = None,
    window: int | None = None,
    softcap: float | None = None,
    alibi_slopes: Tensor | None = None,
    sinks: Tensor | None = None,
    chunk: int | None = None,
    tree_mask: Tensor | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    splits: int | None = None,
    max_seqlen_q: int | None = None,
) -> tuple[Tensor, Tensor]:
    batch = _Batch(q, k_cache, v_cache, page_table, kv_lens, cu_seqlens_q)
    out, lse = _new_outputs(*batch)
    scores = Scores(causal, scale, window, softcap, alibi_slopes, sinks)
    call = batch.call(
        scores,
        tree_mask,
        max_seqlen_q,
        chunk=chunk,
        k_scale=k_scale,
        v_scale=v_scale,
        splits=splits,
    )
    launch(call, {"out": out, "lse": lse})
    return out, lse
