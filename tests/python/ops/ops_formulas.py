"""docs/ops.md and docs/mamba.md in PyTorch float64, apart from the library; and inputs for them."""

import math

import torch
import torch.nn.functional as F


def randn(*shape, dtype=torch.float16):
    return torch.randn(shape).to(dtype)


def moved(value, device="cuda"):
    """A tensor, or a list or dict that holds some, on the device."""
    if isinstance(value, dict):
        return {name: moved(each, device) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [moved(each, device) for each in value]
    return value.to(device) if isinstance(value, torch.Tensor) else value


def attention(
    q,
    k,
    v,
    causal=False,
    scale=None,
    window=None,
    softcap=None,
    alibi_slopes=None,
    sinks=None,
    hidden=None,
):
    """For [..., heads, length, dim]. Returns out and lse."""
    k, v = (x.double().repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q.double() @ k.mT * (scale or q.shape[-1] ** -0.5)
    queries, keys = scores.shape[-2:]
    behind = torch.arange(queries)[:, None] + keys - queries - torch.arange(keys)
    if softcap:
        scores = softcap * torch.tanh(scores / softcap)
    if alibi_slopes is not None:
        scores = scores - alibi_slopes.double()[:, None, None] * behind.abs()
    if causal:
        scores = scores.masked_fill((behind < 0) | (behind >= (window or keys)), -math.inf)
    if hidden is not None:
        scores = scores.masked_fill(hidden, -math.inf)
    lse = scores.logsumexp(-1)
    if sinks is not None:
        lse = torch.logaddexp(lse, sinks.double()[:, None])
    return (scores - lse[..., None]).exp().nan_to_num() @ v, lse


def _by_tokens(q, k, v, **options):
    results = attention(*(x.transpose(0, 1) for x in (q, k, v)), **options)
    return [x.transpose(0, 1) for x in results]


def prefill(q, k, v, ends_q, ends_k, **options):
    parts = q.split(ends_q.diff().tolist()), *(x.split(ends_k.diff().tolist()) for x in (k, v))
    results = [_by_tokens(*each, **options) for each in zip(*parts, strict=True)]
    return [torch.cat(each) for each in zip(*results, strict=True)]


def decode(q, k_cache, v_cache, table, lens, k_scale=1, v_scale=1, splits=None, **options):
    results = []
    for queries, pages, length in zip(q, table, lens.tolist(), strict=True):
        pages = pages[: math.ceil(length / k_cache.shape[1])]
        k, v = (x.double()[pages].flatten(0, 1)[:length] for x in (k_cache, v_cache))
        results.append(_by_tokens(queries, k * k_scale, v * v_scale, **{"causal": True, **options}))
    return [torch.stack(each) for each in zip(*results, strict=True)]


def paged_prefill(q, k_cache, v_cache, table, lens, ends, chunk=None, tree_mask=None, **options):
    results = []
    for i, (first, end) in enumerate(zip(ends.tolist(), ends[1:].tolist(), strict=False)):
        keys, old = torch.arange(lens[i]), lens[i] - (end - first)
        if chunk:
            options["hidden"] = keys // chunk != keys[old:, None] // chunk
        if tree_mask is not None:
            hidden = F.pad(~tree_mask[first:end, : end - first], (old, 0))
            options.update(causal=False, hidden=hidden)
        own = q[None, first:end], k_cache, v_cache, table[i, None], lens[i, None]
        results.append([each[0] for each in decode(*own, **options)])
    return [torch.cat(each) for each in zip(*results, strict=True)]


def mla_decode(q, cache, table, lens, v_dim=512, k_scale=1, **options):
    cache = cache[:, :, None]
    return decode(q, cache, cache[..., :v_dim], table, lens, k_scale, k_scale, **options)


def sparse_mla(q, cache, indices, v_dim=512, splits=None, **options):
    slots = cache.flatten(0, 1)
    if slots.dtype == torch.uint8:
        e4m3, scales, rotary = slots.split([512, 16, 128], 1)
        scales = scales.view(torch.float32).repeat_interleave(128, 1)
        parts = e4m3.view(torch.float8_e4m3fn).double() * scales, rotary.view(torch.bfloat16)
        slots = torch.cat(parts, 1)
    keys = [slots[row[row >= 0], None] for row in indices]
    results = [
        _by_tokens(token[None], k, k[..., :v_dim], **options)
        for token, k in zip(q, keys, strict=True)
    ]
    return [torch.cat(each) for each in zip(*results, strict=True)]


def _packed_cache(*slots):
    parts = [randn(*slots, 512).to(torch.float8_e4m3fn), torch.rand(*slots, 4) + 0.5]
    parts.append(randn(*slots, 64, dtype=torch.bfloat16))
    return torch.cat([part.view(torch.uint8) for part in parts], -1)


def ssm_step(x, dt, A, B, C, state, D=None, z=None, dt_bias=None, dt_softplus=False):
    x, dt = x.double(), dt.double() + (0 if dt_bias is None else dt_bias.double())
    dt = (F.softplus(dt) if dt_softplus else dt)[..., None, None]
    B, C = (t.double().repeat_interleave(x.shape[1] // t.shape[1], 1)[:, :, None] for t in (B, C))
    state = (dt * A.double()[:, None, None]).exp() * state.double() + dt * x[..., None] * B
    y = (state * C).sum(-1) + (0 if D is None else D.double()[:, None] * x)
    return y if z is None else y * F.silu(z.double()), state


def ssd_scan(x, dt, A, B, C, initial_state=None, cu_seqlens=None, z=None, **options):
    if cu_seqlens is None:
        cu_seqlens = torch.arange(len(x) + 1) * x.shape[1]
    out = torch.empty(x.shape, dtype=torch.float64)
    x, dt, B, C, rows = (
        x.flatten(0, -3),
        dt.flatten(0, -2),
        *(t.flatten(0, -3) for t in (B, C, out)),
    )
    states = torch.zeros(len(cu_seqlens) - 1, *x.shape[1:], B.shape[-1], dtype=torch.float64)
    states += 0 if initial_state is None else initial_state
    for i in range(len(states)):
        for t in range(cu_seqlens[i], cu_seqlens[i + 1]):
            gate = None if z is None else z.flatten(0, -3)[t, None]
            token = x[t, None], dt[t, None], A, B[t, None], C[t, None]
            rows[t], states[i] = ssm_step(*token, states[i, None], z=gate, **options)
    return out, states


def delta_step(q, k, v, g, beta, state, scale=None, qk_l2norm=True):
    q, k = (x.double().repeat_interleave(v.shape[1] // x.shape[1], 1) for x in (q, k))
    if qk_l2norm:
        q, k = (x / (x.square().sum(-1, keepdim=True) + 1e-6).sqrt() for x in (q, k))
    state = state * g.double().exp().reshape(*v.shape[:2], -1, 1)
    update = beta[..., None] * (v - torch.einsum("bhk,bhkv->bhv", k, state))
    state = state + k[..., None] * update[..., None, :]
    return torch.einsum("bhk,bhkv->bhv", q, state) * (scale or q.shape[-1] ** -0.5), state


def delta_scan(q, k, v, g, beta, initial_state=None, cu_seqlens=None, **options):
    out = torch.empty(v.shape, dtype=torch.float64)
    tensors = [q, k, v, g, beta, out]
    if cu_seqlens is None:
        cu_seqlens = torch.arange(len(q) + 1) * q.shape[1]
        tensors = [x.flatten(0, 1) for x in tensors]
    states = out.new_zeros(len(cu_seqlens) - 1, v.shape[-2], q.shape[-1], v.shape[-1])
    states += 0 if initial_state is None else initial_state
    for i in range(len(states)):
        for t in range(cu_seqlens[i], cu_seqlens[i + 1]):
            token = (x[t, None] for x in tensors[:-1])
            tensors[-1][t], states[i] = delta_step(*token, states[i, None], **options)
    return out, states


def _delta_layer(*tokens, gate=()):
    q, k = (randn(*tokens, 2, 16) / 4 for _ in "qk")
    return [
        q,
        k,
        randn(*tokens, 4, 16),
        -torch.rand(*tokens, 4, *gate),
        randn(*tokens, 4).sigmoid(),
    ]


def _ints(*values):
    return torch.tensor(values, dtype=torch.int32)


def _layer(*tokens):
    dt = randn(*tokens, 4).abs() / 4
    return [randn(*tokens, 4, 16), dt, -torch.rand(4), *(randn(*tokens, 2, 16) for _ in "BC")]


def _layer_options(*tokens):
    return dict(D=randn(4), z=randn(*tokens, 4, 16), dt_bias=torch.randn(4), dt_softplus=True)


def examples():
    """For each name, the function's name, its arguments and its keywords, on the CPU."""
    torch.manual_seed(0)
    scores = dict(scale=0.3, window=7, softcap=3.0, alibi_slopes=torch.rand(4), sinks=randn(4))
    qkv = [randn(2, 4, 9, 16), randn(2, 2, 21, 16), randn(2, 2, 21, 8)]
    ragged = [randn(12, 4, 16), randn(20, 2, 16), randn(20, 2, 16)]
    ragged += [_ints(0, 3, 3, 5, 12), _ints(0, 9, 11, 11, 20)]
    paging = [_ints([4, 1, 3], [0, -7, 999], [-1, -1, -1]), _ints(19, 5, 0)]
    paged = [randn(3, 2, 4, 16), randn(5, 8, 2, 16), randn(5, 8, 2, 24), *paging]
    e4m3 = [paged[0], *(x.to(torch.float8_e4m3fn) for x in paged[1:3]), *paging]
    e5m2 = [paged[0], *(x.to(torch.float8_e5m2) for x in paged[1:3]), *paging]
    mixed, ends = randn(12, 4, 16), _ints(0, 11, 12, 12)
    state = torch.randn(2, 4, 16, 16)
    selected = _ints([-1, 39, 8, -1, 17], [-1] * 5, [3, 2, 1, 0, 30])
    return {
        "full": ("attention", qkv, {}),
        "bf16": ("attention", [x.bfloat16() for x in qkv], dict(causal=True)),
        "every_option": ("attention", qkv, dict(causal=True, **scores)),
        "ragged": ("prefill", ragged, dict(causal=True, **scores)),
        "paged": ("decode", paged, dict(splits=2, **scores)),
        "e4m3": ("decode", e4m3, dict(k_scale=0.75, v_scale=3.0)),
        "e5m2": ("decode", e5m2, dict(k_scale=0.75, v_scale=3.0)),
        "mixed": ("paged_prefill", [mixed, *paged[1:], ends], dict(splits=2, **scores)),
        "chunked": ("paged_prefill", [mixed, *e4m3[1:], ends], dict(chunk=6, v_scale=3.0)),
        "tree": ("paged_prefill", [mixed, *paged[1:], ends], dict(tree_mask=randn(12, 11) > 0)),
        "latent": ("mla_decode", [randn(3, 1, 4, 576), randn(5, 8, 576), *paging], dict(scale=0.1)),
        "scan": ("ssd_scan", _layer(2, 35), dict(initial_state=state, **_layer_options(2, 35))),
        "ragged_scan": ("ssd_scan", _layer(20), dict(cu_seqlens=_ints(0, 13, 13, 20))),
        "step": ("ssm_step", [*_layer(2), state], _layer_options(2)),
        "delta": ("delta_scan", _delta_layer(2, 19), dict(initial_state=state, scale=0.5)),
        "ragged_delta": (
            "delta_scan",
            _delta_layer(20, gate=[16]),
            dict(cu_seqlens=_ints(0, 18, 18, 20), qk_l2norm=False),
        ),
        "delta_token": ("delta_step", [*_delta_layer(2), state], {}),
        "sparse": (
            "sparse_mla",
            [randn(3, 4, 576), randn(5, 8, 576), selected],
            dict(scale=0.1, softcap=3.0, sinks=randn(4), splits=2),
        ),
        "packed": ("sparse_mla", [randn(3, 4, 576).bfloat16(), _packed_cache(5, 8), selected], {}),
    }


EXAMPLES = list(examples())


def second_output(function):
    return "final_state" if function.startswith(("ss", "delta")) else "lse"


def assert_close(got, exact):
    """Loose, but far closer than a result with any option or index wrong."""
    for actual, expected in zip(got, exact, strict=True):
        share = 0.02 if actual.dtype == torch.bfloat16 else 0.004
        size = expected[expected.isfinite()].abs().max().item() if expected.numel() else 0
        torch.testing.assert_close(actual.cpu().double(), expected, rtol=0, atol=share * size)
