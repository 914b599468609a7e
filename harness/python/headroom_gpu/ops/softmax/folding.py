"""[batch, heads, length, dim] tensors as the op `prefill` takes them."""

from collections.abc import Callable

from torch import Tensor

from headroom_gpu.ops.calls.call import Call, even_ends
from headroom_gpu.ops.calls.tensors import require_16_bits, require_axes, require_shape
from headroom_gpu.ops.softmax.scores import Scores

__tracebackhide__ = True

_MAX_HEADS = 1 << 20  # of the op


def check_batched(q: Tensor, k: Tensor, v: Tensor) -> None:
    for name, tensor in (("q", q), ("k", k), ("v", v)):
        require_axes(name, tensor, "batch, heads, length, dim")
    require_16_bits("q", q)
    require_shape("k", k, q.shape[0], k.shape[1], k.shape[2], q.shape[3])
    require_shape("v", v, q.shape[0], k.shape[1], k.shape[2], v.shape[3])
    if k.shape[1] == 0 or q.shape[1] % k.shape[1]:
        raise ValueError(
            f"k has {k.shape[1]} heads, which do not divide the {q.shape[1]} of q; "
            "tensors are [batch, heads, length, dim]"
        )


# The op takes [tokens, heads, dim], with no stride for the batch. Each of the two usual layouts
# has such a view. A tensor that is laid out otherwise is copied.
def batch_as_tokens(tensor: Tensor) -> Tensor:
    return tensor.transpose(1, 2).flatten(0, 1)


def batch_as_heads(tensor: Tensor) -> Tensor:
    return tensor.flatten(0, 1).transpose(0, 1)


def has_heads_inside(tensor: Tensor) -> bool:
    batch, heads = tensor.shape[:2]
    return heads == 1 or tensor.stride(1) < tensor.stride(2) or batch * heads > _MAX_HEADS


def batched_call(
    q: Tensor, k: Tensor, v: Tensor, scores: Scores, fold: Callable[[Tensor], Tensor]
) -> Call:
    batch, per_head = q.shape[0], scores.tensors(q.shape[1])
    if fold is batch_as_heads and batch > 1:
        per_head = {name: x.repeat(batch) for name, x in per_head.items() if x is not None}
        batch = 1
    ends_q = even_ends(batch, q.shape[2], q.device)
    ends_k = ends_q if k.shape[2] == q.shape[2] else even_ends(batch, k.shape[2], q.device)
    inputs = {"q": fold(q), "k": fold(k), "v": fold(v), **per_head}
    return Call(
        "prefill", inputs, scores.options(), {"cu_seqlens_q": ends_q, "cu_seqlens_k": ends_k}
    )
