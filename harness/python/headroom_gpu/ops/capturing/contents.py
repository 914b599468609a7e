"""The replay files that say what one call of scaled_dot_product_attention said."""

import math
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from headroom_gpu.ops.calls import native
from headroom_gpu.ops.calls.tensors import on_host
from headroom_gpu.ops.capturing import masks
from headroom_gpu.ops.capturing.masks import Untranslatable

_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


class Attention(NamedTuple):
    q: Tensor
    k: Tensor
    v: Tensor
    out: Tensor | None
    mask: Tensor | None = None
    dropout_p: float = 0.0
    is_causal: bool = False
    scale: float | None = None
    bottom_right: bool = False  # how is_causal is aligned
    inner_kernel: str = ""  # if given, the other fields do not say what was computed


class Contents(NamedTuple):
    tensors: dict[str, Tensor]
    metadata: dict[str, str]


def files_of(call: Attention) -> list[Contents]:
    """What the op cannot express has the key `untranslated`, for which replay gives no verdict."""
    if call.inner_kernel:
        return [placeholder(f"it is a direct call of {call.inner_kernel}")]
    try:
        call = _batched_on_host(call)
    except Untranslatable as error:
        return [placeholder(str(error))]
    try:
        return _translated(call)
    except Untranslatable as error:
        return [_untranslated(call, str(error))]


def placeholder(reason: str) -> Contents:
    """Stands for calls that were not saved, so that a replay of the folder cannot pass."""
    tensors = {name: torch.zeros(1, 1, 8, dtype=torch.float16, device="cpu") for name in "qkv"}
    tensors |= {"cu_seqlens_q": _ends([1]), "cu_seqlens_k": _ends([1])}
    return Contents(tensors, {"op": "prefill", "untranslated": f"not saved: {reason}"})


def _batched_on_host(call: Attention) -> Attention:
    """Gives every tensor four axes, and undoes the broadcasting of q, k and v."""
    tensors = (call.q, call.k, call.v, call.out, call.mask)
    if any(
        x is not None and (x.is_nested or type(x) not in (Tensor, torch.nn.Parameter))
        for x in tensors
    ):
        raise Untranslatable("its tensors are nested, or of a subclass")
    if call.q.dtype not in _DTYPES:
        raise Untranslatable(f"its tensors are {call.q.dtype}")
    # Three axes are a batch, whose masks may differ, unless they are grouped heads.
    no_heads = all(x.dim() == 3 and len(x) == len(call.q) for x in (call.q, call.k, call.v))

    def with_axes(x: Tensor) -> Tensor:
        return x[:, None] if no_heads and x.dim() == 3 else x[(None,) * max(4 - x.dim(), 0)]

    q, k, v, out, mask = (None if x is None else with_axes(on_host(x)) for x in tensors)
    assert q is not None and k is not None and v is not None
    batch = (q.shape if out is None else out.shape)[:-3]
    q_heads = max(q.shape[-3], k.shape[-3], v.shape[-3])
    kv_heads = math.lcm(k.shape[-3], v.shape[-3])

    def batched(x: Tensor, heads: int) -> Tensor:
        x = x.expand(*batch, *x.shape[-3:]).flatten(0, -4)
        return x if x.shape[1] == heads else x.repeat_interleave(heads // x.shape[1], 1)

    return call._replace(
        q=batched(q, q_heads),
        k=batched(k, kv_heads),
        v=batched(v, kv_heads),
        out=None if out is None else batched(out, q_heads),
        mask=mask if mask is None or len(batch) == 1 else batched(mask, mask.shape[-3]),
    )


def _translated(call: Attention) -> list[Contents]:
    if call.dropout_p > 0:
        raise Untranslatable(f"dropout_p is {call.dropout_p}")
    batch, _, queries, head_dim = call.q.shape
    keys = call.k.shape[2]
    visible = None
    if call.mask is not None:
        scale = head_dim**-0.5 if call.scale is None else abs(call.scale)
        lengths = [
            x.double().norm(dim=-1).max().item() if x.numel() else 0 for x in (call.q, call.k)
        ]
        visible = masks.visible_keys(call.mask, scale * math.prod(lengths))
    diagonal = (keys - queries if call.bottom_right else 0) if call.is_causal else None
    files = []
    for problem in masks.translate(visible, diagonal, batch, queries, keys):
        metadata = {"causal": str(problem.causal).lower()}
        if problem.window:
            metadata["window"] = str(problem.window)
        if call.scale is not None:
            metadata["scale"] = repr(call.scale)
        files.append(_checked(Contents(_gathered(call, problem.sequences), metadata)))
    return files


def _untranslated(call: Attention, reason: str) -> Contents:
    """Keeps the whole call, for the user to look at."""
    every_key = torch.arange(call.k.shape[2], device="cpu")
    whole = [masks.Sequence(i, range(call.q.shape[2]), every_key) for i in range(len(call.q))]
    try:
        tensors, metadata = _checked(Contents(_gathered(call, whole), {"causal": "false"}))
    except Untranslatable as error:
        return placeholder(str(error))
    if call.mask is not None:
        tensors["attn_mask"] = call.mask
    given = f"is_causal={call.is_causal}, scale={call.scale}, dropout_p={call.dropout_p}"
    return Contents(tensors, metadata | {"untranslated": reason, "note_arguments": given})


def _gathered(call: Attention, sequences: list[masks.Sequence]) -> dict[str, Tensor]:
    """The op's tensors: [tokens, heads, dim], with the sequences end to end."""
    tensors = {}
    for name in ("q", "k", "v", "out"):
        if (whole := getattr(call, name)) is not None:
            rows = whole.transpose(1, 2)
            tensors[name] = torch.cat(
                [
                    rows[batch, keys if name in ("k", "v") else slice(queries.start, queries.stop)]
                    for batch, queries, keys in sequences
                ]
            )
    tensors["cu_seqlens_q"] = _ends([len(each.queries) for each in sequences])
    tensors["cu_seqlens_k"] = _ends([len(each.keys) for each in sequences])
    return tensors


def _ends(lengths: list[int]) -> Tensor:
    return torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device="cpu")


def _checked(contents: Contents) -> Contents:
    """Asks the library, so that no file makes replay refuse the whole folder."""
    tensors, metadata = contents
    hosts = {name: x for name, x in tensors.items() if x.dtype == torch.int32}
    cast = {
        name: torch.empty(x.shape, dtype=torch.float16, device="meta")
        for name, x in tensors.items()
        if name not in hosts
    }
    try:
        native.request("check", "prefill", metadata, cast | hosts, hosts=hosts)
    except ValueError as error:
        raise Untranslatable(str(error)) from None
    largest = torch.finfo(torch.bfloat16).max
    if any(((x := tensors[name]).isfinite() & (x.abs() > largest)).any() for name in "qkv"):
        raise Untranslatable("its values are past the range of bf16")
    return Contents(tensors, {"op": "prefill", **metadata})
