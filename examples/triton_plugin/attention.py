"""A Triton attention kernel as a plugin.

headroom run smoke op=prefill --plugin attention.py
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

import headroom_gpu as hr

ROWS, KEYS = 64, 32


def supports(q: Tensor, v: Tensor, **case: object) -> None:
    if any(case[option] for option in ("window", "softcap", "alibi")) or case["sinks"] is not None:
        raise hr.Unsupported("it has no window, softcap, ALiBi or sinks")
    most = 256 if torch.cuda.get_device_capability() >= (8, 0) else 128  # for shared memory
    if max(q.shape[2], v.shape[2]) > most:
        raise hr.Unsupported(f"it takes at most {most} channels on this card")


@hr.kernel(op="prefill", supports=supports)
def triton_attention(
    q: Tensor, k: Tensor, v: Tensor, cu_seqlens_q: Tensor, cu_seqlens_k: Tensor,
    *, batch: int, q_len: int, causal: bool, scale: float,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    (tokens, heads, dim), (_, kv_heads, v_dim) = q.shape, v.shape
    out = q.new_empty(tokens, heads, v_dim)
    lse = q.new_empty(tokens, heads, dtype=torch.float32)
    width = max(triton.next_power_of_2(max(dim, v_dim)), 16)
    attention[triton.cdiv(q_len, ROWS), heads, batch](
        q, k, v, out, lse, cu_seqlens_q, cu_seqlens_k, q.stride(), k.stride(), v.stride(),
        heads // kv_heads, int(causal), scale, dim, v_dim, width, ROWS, KEYS, num_stages=2,
    )  # fmt: skip
    return out, lse


@triton.jit  # type: ignore[untyped-decorator]
def load_rows(
    tensor: tl.tensor, strides: tl.tuple, head: tl.tensor, rows: tl.tensor, live: tl.tensor,
    DIM: tl.constexpr, WIDTH: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    channels = tl.arange(0, WIDTH)[None, :]
    starts = rows.to(tl.int64) * strides[0] + head.to(tl.int64) * strides[1]
    return tl.load(tensor + starts[:, None] + channels, live[:, None] & (channels < DIM), 0.0)


@triton.jit(do_not_specialize=["group", "causal"])  # type: ignore[untyped-decorator]
def attention(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, lse: tl.tensor,
    cu_seqlens_q: tl.tensor, cu_seqlens_k: tl.tensor,
    q_strides: tl.tuple, k_strides: tl.tuple, v_strides: tl.tuple,
    group: tl.tensor, causal: tl.tensor, scale: tl.tensor,
    DIM: tl.constexpr, V_DIM: tl.constexpr, WIDTH: tl.constexpr,
    ROWS: tl.constexpr, KEYS: tl.constexpr,
) -> None:  # fmt: skip
    head, sequence = tl.program_id(1), tl.program_id(2)
    q_start, k_start = tl.load(cu_seqlens_q + sequence), tl.load(cu_seqlens_k + sequence)
    q_len = tl.load(cu_seqlens_q + sequence + 1) - q_start
    kv_len = tl.load(cu_seqlens_k + sequence + 1) - k_start

    queries = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    live = queries < q_len
    q_tile = load_rows(q, q_strides, head, q_start + queries, live, DIM, WIDTH)
    last_key = tl.where(causal != 0, queries + kv_len - q_len, kv_len - 1)

    channels = tl.arange(0, WIDTH)[None, :]
    top = tl.full([ROWS], -1e30, tl.float32)
    total = tl.zeros([ROWS], tl.float32)
    result = tl.zeros([ROWS, WIDTH], tl.float32)
    for first in range(0, tl.minimum(tl.max(last_key) + 1, kv_len), KEYS):
        keys = first + tl.arange(0, KEYS)
        k_tile = load_rows(k, k_strides, head // group, k_start + keys, keys < kv_len, DIM, WIDTH)
        v_tile = load_rows(v, v_strides, head // group, k_start + keys, keys < kv_len, V_DIM, WIDTH)
        scores = tl.dot(q_tile, tl.trans(k_tile)) * scale
        scores = tl.where(keys[None, :] <= last_key[:, None], scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.exp(scores - new_top[:, None])
        fade = tl.exp(top - new_top)
        total = total * fade + tl.sum(weights, 1)
        result = tl.dot(weights.to(v_tile.dtype), v_tile, result * fade[:, None])
        top = new_top

    rows = (q_start + queries).to(tl.int64) * tl.num_programs(1) + head
    result /= tl.where(total > 0, total, 1.0)[:, None]
    tl.store(out + rows[:, None] * V_DIM + channels, result, live[:, None] & (channels < V_DIM))
    tl.store(lse + rows, top + tl.log(total), live)
