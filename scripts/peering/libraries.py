"""How each peer is called. Layout changes and planning happen here, outside the timed call."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import torch

from headroom_gpu import Unsupported
from peering.problems import Attention, Delta, Mamba, Sparse


class Call(NamedTuple):
    run: Callable[[], Any]  # what is timed
    output: Callable[[Any], torch.Tensor] = lambda out: out[0] if isinstance(out, tuple) else out
    reset: Callable[[], object] | None = None  # undoes what `run` did to its inputs


def _sdpa(backend: str, attention: ModuleType, problem: Attention) -> Call:
    """It has no paged form, so in decode it gets a contiguous cache."""
    case = problem.case
    q, k, v = (tensor.transpose(1, 2) for tensor in (problem.q, problem.k, problem.v))
    shape, group = q.shape[:3], case["q_heads"] // case["kv_heads"]
    square = case["op"] == "prefill" and case["q_len"] == case["kv_len"]
    masked = case["window"] or (case["causal"] and not square and case["q_len"] > 1)
    mask = problem.visible(list(range(case["q_len"]))) if masked else None
    if case["op"] != "prefill":
        # A KV head's query heads become rows, so that its keys are read once.
        q = q.reshape(case["batch"], case["kv_heads"], -1, case["head_dim"])
        mask = None if mask is None else mask.repeat(group, 1)

    def run() -> torch.Tensor:
        with attention.sdpa_kernel(getattr(attention.SDPBackend, backend)):
            return torch.nn.functional.scaled_dot_product_attention(
                q,
                k,
                v,
                attn_mask=mask,
                is_causal=case["causal"] and square and not masked,
                scale=case["scale"],
                enable_gqa=q.shape[1] != k.shape[1],
            )

    with warnings.catch_warnings(record=True) as reasons:
        warnings.simplefilter("always")
        try:
            run()
        except RuntimeError as error:
            if not re.search(
                "No (available kernel|viable backend|(valid )?execution plan)", str(error)
            ):
                raise
            said = [str(reason.message).partition(" (Triggered")[0] for reason in reasons]
            raise Unsupported(" ".join([str(error), *said])) from error
    return Call(run, lambda out: out.reshape(*shape, -1).transpose(1, 2))


def _need(condition: bool, what: str) -> None:
    if not condition:
        raise Unsupported(f"it needs {what}")


def _flash_attn(version: int, flash: ModuleType, problem: Attention) -> Call:
    case = problem.case
    table_name, page_multiple = ("block_table", 256) if version == 2 else ("page_table", 1)
    _need(case["head_dim"] == case["v_dim"] <= 256, "head_dim and v_dim equal, and at most 256")
    options = {
        "softmax_scale": case["scale"],
        "causal": case["causal"],
        "window_size": (case["window"] - 1, 0) if case["window"] else (-1, -1),
    }
    if case["op"] == "prefill":
        return Call(partial(flash.flash_attn_func, problem.q, problem.k, problem.v, **options))
    _need(case["page_size"] % page_multiple == 0, f"pages of a multiple of {page_multiple} tokens")
    table, (k, v) = problem.paged(problem.k, problem.v)
    options |= {table_name: table, "cache_seqlens": problem.lengths(case["kv_len"])}
    return Call(partial(flash.flash_attn_with_kvcache, problem.q, k, v, **options))


def _flashinfer(flashinfer: ModuleType, problem: Attention) -> Call:
    case = problem.case
    _need(case["head_dim"] == case["v_dim"] in (64, 128, 256), "a head dim of 64, 128 or 256")
    workspace = torch.zeros(256 << 20, dtype=torch.uint8, device=problem.device)
    heads = (case["q_heads"], case["kv_heads"], case["head_dim"])
    options = {
        "sm_scale": case["scale"],
        "window_left": case["window"] - 1,
        "q_data_type": problem.q.dtype,
        "kv_data_type": problem.q.dtype,
    }
    q, k, v = (tensor.flatten(0, 1) for tensor in (problem.q, problem.k, problem.v))
    if case["op"] == "prefill":
        wrapper = flashinfer.BatchPrefillWithRaggedKVCacheWrapper(workspace, "NHD")
        bounds = (problem.offsets(case["q_len"]), problem.offsets(case["kv_len"]))
        wrapper.plan(*bounds, *heads, causal=case["causal"], **options)
        return Call(partial(wrapper.run, q, k, v))
    _need(case["q_len"] == 1, "one query token")
    table, pools = problem.paged(problem.k, problem.v)
    last_page = problem.lengths((case["kv_len"] - 1) % case["page_size"] + 1)
    wrapper = flashinfer.BatchDecodeWithPagedKVCacheWrapper(workspace, "NHD", use_tensor_cores=True)
    pages = (problem.offsets(table.shape[1]), table.flatten(), last_page)
    wrapper.plan(*pages, *heads, case["page_size"], **options)
    return Call(partial(wrapper.run, q, tuple(pools)))


def _flash_mla(mla: ModuleType, problem: Attention) -> Call:
    case = problem.case
    shape = (case["head_dim"], case["v_dim"], case["page_size"], case["window"])
    _need(shape == (576, 512, 64, 0), "576/512 channels, pages of 64 and no window")
    table, (cache,) = problem.paged(problem.k)
    lengths = problem.lengths(case["kv_len"])
    schedule = mla.get_mla_metadata(lengths, case["q_len"] * case["q_heads"], 1)
    arguments = (problem.q, cache, table, lengths, case["v_dim"], *schedule)
    return Call(
        partial(mla.flash_mla_with_kvcache, *arguments, softmax_scale=case["scale"], causal=True)
    )


def _flash_mla_sparse(mla: ModuleType, problem: Sparse) -> Call:
    """Its decode kernel takes the packed cache, and its prefill kernel the other."""
    case = problem.case
    shape = (case["dtype"], case["head_dim"], case["v_dim"], case["q_heads"] % 64)
    _need(shape == ("bf16", 576, 512, 0), "bf16, 576/512 channels and a multiple of 64 heads")
    _need(case["topk"] % 128 == 0, "a topk that is a multiple of 128")
    if case["kv_dtype"] != "packed":
        tensors = problem.q, problem.cache.flatten(0, 1), problem.indices[:, None]
        return Call(partial(mla.flash_mla_sparse_fwd, *tensors, case["scale"]))
    q, indices = (each.unflatten(0, (case["batch"], -1)) for each in (problem.q, problem.indices))
    arguments = (q, problem.cache, None, None, case["v_dim"], *mla.get_mla_metadata())
    options = {"softmax_scale": case["scale"], "is_fp8_kvcache": True, "indices": indices}
    return Call(partial(mla.flash_mla_with_kvcache, *arguments, **options))


def _mamba_scan(scan: ModuleType, problem: Mamba) -> Call:
    return Call(
        partial(
            scan.mamba_chunk_scan_combined,
            *(problem.x, problem.dt, problem.a, problem.b, problem.c),
            chunk_size=256,
            D=problem.d,
            z=problem.z,
            dt_bias=problem.dt_bias,
            initial_states=problem.state,
            dt_softplus=True,
            return_final_states=True,
        )
    )


def _mamba_step(step: ModuleType, problem: Mamba) -> Call:
    """It wants a value for each channel, and is fastest where those repeat with stride 0."""
    assert problem.state is not None
    state, x = problem.state.clone(), problem.x[:, 0]
    run = partial(
        step.selective_state_update,
        *(state, x, problem.dt[:, 0, :, None].expand(x.shape)),
        *(problem.a[:, None, None].expand(state.shape[1:]), problem.b[:, 0], problem.c[:, 0]),
        D=problem.d[:, None].expand(x.shape[1:]),
        z=None if problem.z is None else problem.z[:, 0],
        dt_bias=problem.dt_bias[:, None].expand(x.shape[1:]),
        dt_softplus=True,
    )
    return Call(run, reset=partial(state.copy_, problem.state))


def _fla(ops: ModuleType, problem: Delta) -> Call:
    case = problem.case
    form = "chunk" if case["op"] == "delta_scan" else "fused_recurrent"
    rule = "kda" if case["channel_gate"] else "gated_delta_rule"
    return Call(
        partial(
            getattr(ops, f"{form}_{rule}"),
            **problem.tensors,
            scale=case["scale"],
            initial_state=problem.state,
            output_final_state=True,
            use_qk_l2norm_in_kernel=case["qk_l2norm"],
        )
    )


PREPARE: dict[str, Callable[[ModuleType, Any], Call]] = {
    "torch_cudnn": partial(_sdpa, "CUDNN_ATTENTION"),
    "torch_flash": partial(_sdpa, "FLASH_ATTENTION"),
    "torch_efficient": partial(_sdpa, "EFFICIENT_ATTENTION"),
    "flash_attn_2": partial(_flash_attn, 2),
    "flash_attn_3": partial(_flash_attn, 3),
    "flashinfer": _flashinfer,
    "flash_mla": _flash_mla,
    "flash_mla_sparse": _flash_mla_sparse,
    "mamba_ssm_scan": _mamba_scan,
    "mamba_ssm_step": _mamba_step,
    "fla": _fla,
}
