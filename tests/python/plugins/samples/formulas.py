"""Every op in plain PyTorch, in each of the ways that a function may give its outputs."""

import torch

import headroom_gpu as hr


def attend(q, k, v, causal, scale, window=0, softcap=0, sinks=None, alibi_slopes=None, **_):
    """One sequence, as [tokens, heads, channels]."""
    k, v = (each.float().repeat_interleave(q.shape[1] // k.shape[1], 1) for each in (k, v))
    scores = scale * torch.einsum("qhd,khd->hqk", q.float(), k)
    keys = torch.arange(len(k), device=q.device)
    behind = torch.arange(len(k) - len(q), len(k), device=q.device)[:, None] - keys
    if softcap:
        scores = softcap * torch.tanh(scores / softcap)
    if alibi_slopes is not None:
        scores = scores - alibi_slopes[:, None, None] * behind.abs()
    if causal:
        scores = scores.masked_fill((behind < 0) | (behind >= (window or len(k))), -torch.inf)
    lse = scores.logsumexp(2)
    if sinks is not None:
        lse = torch.logaddexp(lse, sinks[:, None])
    weights = (scores - lse[..., None]).exp().nan_to_num()
    return torch.einsum("hqk,khd->qhd", weights, v).to(q.dtype), lse.T


@hr.kernel(op="prefill", name="formula")
def prefill(q, k, v, cu_seqlens_q, cu_seqlens_k, **others):
    queries, keys = cu_seqlens_q.diff().tolist(), cu_seqlens_k.diff().tolist()
    sequences = zip(q.split(queries), k.split(keys), v.split(keys), strict=True)
    outs, lses = zip(*(attend(*qkv, **others) for qkv in sequences), strict=True)
    return torch.cat(outs), torch.cat(lses)


@hr.kernel(op="prefill_backward", name="formula")
def prefill_backward(q, k, v, sinks, dout, **others):
    inputs = {"q": q, "k": k, "v": v} | ({} if sinks is None else {"sinks": sinks})
    leaves = {name: each.detach().float().requires_grad_() for name, each in inputs.items()}
    found = torch.autograd.grad(prefill(**leaves, **others)[0], list(leaves.values()), dout.float())
    return [gradient.to(each.dtype) for gradient, each in zip(found, inputs.values(), strict=True)]


@hr.kernel(op=["decode", "mla_decode"], name="formula")
def decode(q, page_table, kv_lens, out, lse, k_scale, v_scale, page_size, v_dim, **others):
    keys = others.get("k_cache", others.get("kv_cache"))
    values = others.get("v_cache", keys)
    for index, length in enumerate(kv_lens.tolist()):
        positions = torch.arange(length, device="cuda")
        places = page_table[index, positions // page_size].long(), positions % page_size
        k, v = keys[places].float() * k_scale, values[places][..., :v_dim].float() * v_scale
        out[index], lse[index] = attend(q[index], k, v, **others)


@hr.kernel(op="paged_prefill", name="formula")
def single_tokens(q, out, lse, tree_mask, alibi_slopes, **others):
    """A tree of one token is the causal mask."""
    assert tree_mask is None or tree_mask.all()
    decode(q[:, None], out=out[:, None], lse=lse[:, None], alibi_slopes=alibi_slopes, **others)


@hr.kernel(op=["ssd_scan", "ssm_step"], name="formula")
def scan(x, dt, A, B, C, D, z, dt_bias, batch, dt_softplus, cu_seqlens=None, **others):
    first = others.get("state", others.get("initial_state"))
    state = x.new_zeros(others["final_state"].shape).float() if first is None else first.clone()
    B, C = (each.float().repeat_interleave(x.shape[1] // B.shape[1], 1) for each in (B, C))
    steps = dt.float() + (0 if dt_bias is None else dt_bias)
    steps = torch.nn.functional.softplus(steps) if dt_softplus else steps
    out = x.float() * (0 if D is None else D[:, None])
    ends = range(batch + 1) if cu_seqlens is None else cu_seqlens.tolist()
    for index in range(batch):
        for token in range(ends[index], ends[index + 1]):
            step = steps[token, :, None, None]
            added = step * x[token, :, :, None] * B[token, :, None]
            state[index] = state[index] * (step * A[:, None, None]).exp() + added
            out[token] += (state[index] * C[token, :, None]).sum(2)
    if z is not None:
        out *= torch.nn.functional.silu(z.float())
    return {"final_state": state, "out": out.to(x.dtype)}
