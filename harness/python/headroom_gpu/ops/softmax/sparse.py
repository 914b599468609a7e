"""The op `sparse_mla`: each token attends to the slots that its row of indices names."""

from typing import Any

from torch import Tensor

from headroom_gpu.ops.calls.arguments import checks_arguments
from headroom_gpu.ops.calls.call import Call, Indices, as_int32
from headroom_gpu.ops.calls.judge import hollow, judge, require_outputs
from headroom_gpu.ops.calls.launch import launch
from headroom_gpu.ops.calls.operator import operator
from headroom_gpu.ops.calls.tensors import require_axes
from headroom_gpu.ops.softmax.latent import V_DIM, check_latent
from headroom_gpu.ops.softmax.scores import Scores, new_outputs

__tracebackhide__ = True


def sparse_mla(
    q: Tensor,
    kv_cache: Tensor,
    indices: Tensor,
    *,
    v_dim: int = V_DIM,
    scale: float | None = None,
    softcap: float | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    splits: int | None = None,
    return_lse: bool = False,
) -> Any:
    """Returns `out` [tokens, heads, v_dim], or `(out, lse)`.

    q is [tokens, heads, dim], and `kv_cache` [pages, page_size, dim], or packed as uint8
    [pages, page_size, 656]. `indices` [tokens, topk] count slots through the pages; -1 is none.
    """
    _check(q, kv_cache, indices, v_dim)
    out, lse = _sparse_mla(q, kv_cache, indices, v_dim, scale, softcap, sinks, k_scale, splits)
    return (out, lse) if return_lse else out


@checks_arguments
def assert_sparse_mla(
    out: Tensor,
    q: Tensor,
    kv_cache: Tensor,
    indices: Tensor,
    *,
    v_dim: int = V_DIM,
    scale: float | None = None,
    softcap: float | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    splits: int | None = None,
    lse: Tensor | None = None,
    tolerance: float = 1.0,
    reference_flops: float | None = None,
) -> float:
    """`assert_attention` for the results of `sparse_mla`."""
    _check(q, kv_cache, indices, v_dim)
    outputs = {"out": out, "lse": lse}
    require_outputs(outputs, new_outputs(hollow(q), v_dim))
    scores = Scores(True, scale, None, softcap, None, sinks)
    call = _call(q, kv_cache, indices, scores, v_dim, k_scale, splits)
    return judge(call, outputs, tolerance, reference_flops)


def _check(q: Tensor, kv_cache: Tensor, indices: Tensor, v_dim: int) -> None:
    require_axes("q", q, "tokens, heads, dim")
    require_axes("indices", indices, "tokens, topk")
    check_latent(q, kv_cache, v_dim)


def _call(
    q: Tensor,
    kv_cache: Tensor,
    indices: Tensor,
    scores: Scores,
    v_dim: int,
    k_scale: float | None,
    splits: int | None,
) -> Call:
    return Call(
        "sparse_mla",
        {"q": q, "kv_cache": kv_cache, **scores.tensors(q.shape[1])},
        scores.options() | {"v_dim": v_dim, "k_scale": k_scale, "splits": splits},
        {"indices": Indices(as_int32("indices", indices), assumed=None)},
        packed=("kv_cache",),
    )


def _new_outputs(
    q: Tensor, kv_cache: Tensor, indices: Tensor, v_dim: int = V_DIM, *options: object
) -> tuple[Tensor, Tensor]:
    _check(q, kv_cache, indices, v_dim)
    outputs = new_outputs(q, v_dim)
    return outputs["out"], outputs["lse"]


@operator("sparse_mla", _new_outputs)
def _sparse_mla(
    q: Tensor,
    kv_cache: Tensor,
    indices: Tensor,
    v_dim: int = V_DIM,
    scale: float | None = None,
    softcap: float | None = None,
    sinks: Tensor | None = None,
    k_scale: float | None = None,
    splits: int | None = None,
) -> tuple[Tensor, Tensor]:
    out, lse = _new_outputs(q, kv_cache, indices, v_dim)
    scores = Scores(True, scale, None, softcap, None, sinks)
    launch(_call(q, kv_cache, indices, scores, v_dim, k_scale, splits), {"out": out, "lse": lse})
    return out, lse
