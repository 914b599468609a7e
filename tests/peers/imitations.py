"""Importing this installs imitations of the libraries that need a GPU.

Each has its library's signature and layouts, and computes on the CPU. $FLAW spoils flash_attn_2.
$HIDDEN names a peer that gets no imitation.
With $PRETEND_GPU, tensors stay on the CPU, and flash_attn_2 also gives the stand-in work to time.
"""

import os
import signal
import sys
from functools import partial
from types import SimpleNamespace

import torch
from peering.catalog import PEERS

FLAW = os.environ.get("FLAW")
on_call = []
on_wait = []


def attend(q, k, v, scale, causal=True, left=-1):
    group = q.shape[2] // k.shape[2]
    k, v = (tensor.float().repeat_interleave(group, 2) for tensor in (k, v))
    behind = torch.arange(k.shape[1] - q.shape[1], k.shape[1])[:, None] - torch.arange(k.shape[1])
    hidden = (causal & (behind < 0)) | ((left >= 0) & (behind > left))
    scores = (scale * torch.einsum("bqhd,bkhd->bhqk", q.float(), k)).masked_fill(hidden, -torch.inf)
    return torch.einsum("bhqk,bkhd->bqhd", scores.softmax(-1), v).to(q.dtype)


def unpage(pool, table, length):
    return pool[table].flatten(1, 2)[:, :length]


def wait():
    for hook in on_wait:
        hook()


def flash_attn_func(q, k, v, dropout_p=0.0, softmax_scale=None, causal=False, window_size=(-1, -1)):
    for hook in on_call:
        hook()
    if FLAW == "waits":
        wait()
    if FLAW == "dies" and q.shape[1] > 41:
        os.kill(os.getpid(), signal.SIGKILL)
    if FLAW == "hangs" and q.shape[1] > 41:
        signal.pause()
    return attend(q, k, v, softmax_scale * (1.02 if FLAW == "scale" else 1), causal, window_size[0])


def flash_3_cache(q, k_cache, v_cache, *, cache_seqlens, page_table, **options):
    k, v = (unpage(pool, page_table, cache_seqlens[0]) for pool in (k_cache, v_cache))
    return flash_attn_func(q, k, v, **options)


def flash_2_cache(q, k_cache, v_cache, *, block_table, **options):
    wait()
    return flash_3_cache(q, k_cache, v_cache, page_table=block_table, **options)


class FlashInfer:
    def __init__(self, float_workspace_buffer, kv_layout, use_tensor_cores=False):
        assert kv_layout == "NHD"

    def options(self, sm_scale, window_left, q_data_type, kv_data_type, causal=True):
        return sm_scale, causal, window_left


class RaggedPrefill(FlashInfer):
    def plan(self, qo_indptr, kv_indptr, num_qo_heads, num_kv_heads, head_dim_qk, **options):
        self.batch, self.settings = len(qo_indptr) - 1, self.options(**options)

    def run(self, q, k, v):
        batched = (tensor.unflatten(0, (self.batch, -1)) for tensor in (q, k, v))
        return attend(*batched, *self.settings).flatten(0, 1)


class PagedDecode(FlashInfer):
    def plan(self, indptr, indices, last_page_len, heads, kv_heads, head_dim, page_size, **options):
        self.table, self.settings = indices.view(len(indptr) - 1, -1), self.options(**options)
        self.length = (indptr[1] - 1) * page_size + last_page_len[0]

    def run(self, q, paged_kv_cache):
        k, v = (unpage(pool, self.table, self.length) for pool in paged_kv_cache)
        return attend(q[:, None], k, v, *self.settings)[:, 0]


def flash_mla_with_kvcache(q, k_cache, table, lengths, v_dim, tiles, splits, softmax_scale, causal):
    k = unpage(k_cache, table, lengths[0])
    return attend(q, k, k[..., :v_dim], softmax_scale, causal), None


def flash_mla_sparse_fwd(q, kv, indices, sm_scale):
    assert kv.shape[1] == indices.shape[1] == 1 and not kv.isnan().any()
    keys = [kv[None, row[row >= 0]] for row in indices]
    out = [attend(x[None, None], k, k[..., :512], sm_scale) for x, k in zip(q, keys, strict=True)]
    return torch.cat(out)[:, 0], None, None


def flash_mla_packed(
    q, k_cache, table, lengths, v_dim, tiles, splits, softmax_scale, is_fp8_kvcache, indices
):
    assert is_fp8_kvcache and indices.shape[:2] == q.shape[:2]
    e4m3, scales, rotary = k_cache.flatten(0, 1).split([512, 16, 128], 2)
    scales = scales.view(torch.float32).bfloat16().repeat_interleave(128, 2)
    parts = e4m3.view(torch.float8_e4m3fn).bfloat16() * scales, rotary.view(torch.bfloat16)
    tensors = q.flatten(0, 1), torch.cat(parts, 2), indices.flatten(0, 1)[:, None]
    return flash_mla_sparse_fwd(*tensors, softmax_scale)[0].unflatten(0, q.shape[:2]), None


def flash_mla_either(*arguments, **options):
    chosen = flash_mla_packed if "indices" in options else flash_mla_with_kvcache
    return chosen(*arguments, **options)


FLASH_MLA = {
    "get_mla_metadata": lambda *lengths_and_heads: (None, None),
    "flash_mla_with_kvcache": flash_mla_either,
    "flash_mla_sparse_fwd": flash_mla_sparse_fwd,
}


def selective_state_update(state, x, dt, A, B, C, D, z, dt_bias, dt_softplus):
    assert dt_softplus and A.shape == state.shape[1:] and dt.shape == x.shape
    B, C = (tensor.float().repeat_interleave(x.shape[1] // B.shape[1], 1) for tensor in (B, C))
    step = torch.nn.functional.softplus(dt + dt_bias)[..., None]
    state.mul_((step * A).exp()).add_(step * x[..., None] * B[:, :, None])
    y = (state * C[:, :, None]).sum(-1) + D * x
    return (y if z is None else y * torch.nn.functional.silu(z.float())).to(x.dtype)


def mamba_chunk_scan_combined(
    x, dt, A, B, C, chunk_size, D, z, dt_bias, initial_states, dt_softplus, return_final_states
):
    shape = (x.shape[0], *x.shape[2:], B.shape[3])
    state = torch.zeros(shape) if initial_states is None else initial_states
    wide, out = x.float(), []
    for t in range(x.shape[1]):
        state = state.clone()  # autograd keeps the last one
        y = selective_state_update(
            *(state, wide[:, t], dt[:, t, :, None].float().expand(shape[:3])),
            *(A[:, None, None].expand(shape[1:]), B[:, t], C[:, t], D[:, None]),
            *(None if z is None else z[:, t], dt_bias[:, None], dt_softplus),
        )
        out.append(y)
    return torch.stack(out, 1).to(x.dtype), state


def delta_rule(
    gate_axes, q, k, v, g, beta, scale, initial_state, output_final_state, use_qk_l2norm_in_kernel
):
    assert g.dim() == gate_axes and output_final_state and use_qk_l2norm_in_kernel
    q, k = (x.double().repeat_interleave(v.shape[2] // x.shape[2], 2) for x in (q, k))
    q, k = ((x / (x.square().sum(-1, keepdim=True) + 1e-6).sqrt())[..., None] for x in (q, k))
    state, out = 0 if initial_state is None else initial_state, torch.empty_like(v)
    for t in range(v.shape[1]):
        state = state * g[:, t].double().exp().reshape(*beta[:, t].shape, -1, 1)
        update = beta[:, t, :, None] * (v[:, t] - (k[:, t] * state).sum(2))
        state = state + k[:, t] * update[:, :, None]
        out[:, t] = scale * (q[:, t] * state).sum(2)
    return out, state


MODULES = {
    "fla": {
        f"{form}_{rule}": partial(delta_rule, gate_axes)
        for form in ("chunk", "fused_recurrent")
        for rule, gate_axes in [("gated_delta_rule", 3), ("kda", 4)]
    },
    "flash_attn_2": {"flash_attn_func": flash_attn_func, "flash_attn_with_kvcache": flash_2_cache},
    "flash_attn_3": {"flash_attn_func": flash_attn_func, "flash_attn_with_kvcache": flash_3_cache},
    "flashinfer": {
        "BatchPrefillWithRaggedKVCacheWrapper": RaggedPrefill,
        "BatchDecodeWithPagedKVCacheWrapper": PagedDecode,
    },
    "flash_mla": FLASH_MLA,
    "flash_mla_sparse": FLASH_MLA,
    "mamba_ssm_scan": {"mamba_chunk_scan_combined": mamba_chunk_scan_combined},
    "mamba_ssm_step": {"selective_state_update": selective_state_update},
}

for name, members in MODULES.items():
    if name != os.environ.get("HIDDEN"):
        sys.modules[PEERS[name].module] = SimpleNamespace(__spec__=None, **members)
if os.environ.get("PRETEND_GPU"):
    import imitated_cuda

    on_call.append(imitated_cuda.work)
    on_wait.append(imitated_cuda.wait)
