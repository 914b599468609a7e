"""Where a scan's errors pile up, its tolerance holds a chunked kernel's and still rejects zeros."""

import pytest
import torch

import headroom_gpu as hr

LENGTH = 384


def rounded(x):
    return x.bfloat16().double()


def layer_of(k, v, beta):
    k, v = (x.bfloat16().expand(LENGTH, -1)[None, :, None] for x in (k, v))
    return k, k, v, torch.zeros(1, LENGTH, 1), torch.full((1, LENGTH, 1), beta).bfloat16()


def chunked(layer, chunk):
    """Rounds what flash-linear-attention does. The queries are the keys, and nothing decays."""
    _, keys, values, _, betas = (x[0].double() for x in layer)
    keys = rounded(torch.nn.functional.normalize(keys[:, 0], dim=1))
    state, rows = torch.zeros(keys.shape[1], values.shape[2]).double(), []
    for k, v, beta in zip(*(x.split(chunk) for x in (keys, values[:, 0], betas)), strict=True):
        inverse = rounded((torch.eye(chunk) + (beta * k @ k.T).tril(-1)).inverse())
        u, w = (rounded(inverse @ rounded(beta * x)) for x in (v, k))
        updates = rounded(u - w @ rounded(state))
        rows.append(k @ rounded(state) + rounded((k @ k.T).tril()) @ updates)
        state = state + k.T @ updates
    return torch.cat(rows).bfloat16()[None, :, None]


@pytest.mark.parametrize("beta", [0.1, 0.5, 0.7, 0.95, 1])
@pytest.mark.parametrize("chunk", [64, 128])
def test_a_run_of_padding(beta, chunk):
    torch.manual_seed(chunk)
    for _ in range(4):
        layer = layer_of(torch.randn(1, 16), torch.randn(1, 8), beta)
        out = chunked(layer, chunk)
        hr.assert_delta_scan(out, *layer, scale=1)
        out[:, -1] = 0
        with pytest.raises(AssertionError, match=f"position {LENGTH - 1}"):
            hr.assert_delta_scan(out, *layer, scale=1)


def test_errors_that_no_key_overwrites_leave_no_verdict():
    """At beta = 2 a key reflects the state, so its errors only grow."""
    torch.manual_seed(0)
    layer = layer_of(torch.randn(1, 16), torch.randn(LENGTH, 8), 2)
    out = chunked(layer, 16)
    out[:, -1] = 0
    with pytest.raises(hr.Unchecked):
        hr.assert_delta_scan(out, *layer, scale=1)
