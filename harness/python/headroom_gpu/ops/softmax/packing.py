"""[tokens, heads, dim] tensors and their lengths, as the op `prefill` takes them."""

import torch
from torch import Tensor

from headroom_gpu.ops.calls.call import Call, batch_of, ragged_ends
from headroom_gpu.ops.calls.tensors import on_host, require_axes, require_shape
from headroom_gpu.ops.softmax.scores import Scores

__tracebackhide__ = True


def check_ragged(q: Tensor, k: Tensor, v: Tensor, ends_q: Tensor, ends_k: Tensor) -> None:
    for name, tensor in (("q", q), ("k", k), ("v", v)):
        require_axes(name, tensor, "tokens, heads, dim")
    require_shape("cu_seqlens_k", ends_k, batch_of("cu_seqlens_q", ends_q) + 1)


def ragged_call(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    ends_q: Tensor,
    ends_k: Tensor,
    scores: Scores,
    longest_q: int | None,
    longest_k: int | None,
) -> Call:
    indices = {
        "cu_seqlens_q": ragged_ends("cu_seqlens_q", ends_q, q.shape[0], "max_seqlen_q", longest_q),
        "cu_seqlens_k": ragged_ends("cu_seqlens_k", ends_k, k.shape[0], "max_seqlen_k", longest_k),
    }
    inputs = {"q": q, "k": k, "v": v, **scores.tensors(q.shape[1])}
    return Call("prefill", inputs, scores.options(), indices)


def lengths_differ(ends_q: Tensor, ends_k: Tensor) -> bool:
    return not torch.equal(on_host(ends_q).long(), on_host(ends_k).long())
