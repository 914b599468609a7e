"""The operators run Headroom's kernels on the simulator."""

import ops_formulas as formulas
import pytest
import torch
from ops_formulas import EXAMPLES, assert_close, examples, moved, randn, second_output

import headroom_gpu as hr

KERNELS = {
    "attention": ("prefill_mma", "prefill_wgmma"),
    "prefill": ("prefill_mma", "prefill_wgmma"),
    "decode": ("decode_mma", "decode_mma"),
    "paged_prefill": ("paged_mma", "paged_wgmma"),
    "mla_decode": ("mla_mma", "mla_wgmma"),
    "sparse_mla": ("sparse_mla_mma", "sparse_mla_wgmma"),
    "ssd_scan": ("ssd_scan", "ssd_scan"),
    "ssm_step": ("ssm_step", "ssm_step"),
    "delta_scan": ("delta_prepare", "delta_prepare"),
    "delta_step": ("delta_step", "delta_step"),
}


def run(function, arguments, keywords):
    both = {"return_lse": True} if second_output(function) == "lse" else {}
    return getattr(hr, function)(*arguments, **keywords, **both)


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize("cc", ["8.0", "9.0"])
def test_the_preferred_kernel_follows_the_formula(example, cc):
    function, arguments, keywords = examples()[example]
    exact = getattr(formulas, function)(*arguments, **keywords)
    with hr.simulate(cc, pedantic=True) as sim:
        arguments, keywords = moved(arguments), moved(keywords)
        out, second = run(function, arguments, keywords)
        assert out.is_cuda and second.is_cuda
        assert_close((out, second), exact)
        check = getattr(hr, f"assert_{function}")
        check(out, *arguments, **keywords, **{second_output(function): second})
    assert sim.launches[0].name.startswith(KERNELS[function][cc == "9.0"])


@pytest.mark.parametrize("cc", ["10.0", "10.3"])
@pytest.mark.parametrize(("dim", "kernel"), [(128, "prefill_tcgen05"), (256, "prefill_mma")])
def test_blackwell_prefers_tensor_memory_where_the_head_fits(cc, dim, kernel):
    with hr.simulate(cc, pedantic=True) as sim:
        q, k, v = (torch.randn(1, 2, 40, dim, device="cuda").half() for _ in range(3))
        hr.assert_attention(hr.attention(q, k, v, causal=True), q, k, v, causal=True)
    assert sim.launches[0].name.startswith(kernel)


LAYOUTS = {
    "contiguous": lambda x: x,
    "heads_inside": lambda x: x.transpose(1, 2).contiguous().transpose(1, 2),
    "fused": lambda x: torch.cat([x, x], 3).transpose(1, 2).contiguous().transpose(1, 2)[..., 16:],
    "cache": lambda x: torch.cat([x, x], 2)[:, :, : x.shape[2]],
    "misaligned": lambda x: torch.cat([x[..., :3], x], 3)[..., 3:],
    "transposed": lambda x: x.mT.contiguous().mT,
    "broadcast": lambda x: x[:1, :1].expand(x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("queries", [1, 5])
def test_any_strides(layout, queries):
    torch.manual_seed(1)
    with hr.simulate("9.0"):
        q, k, v = moved([randn(2, 2, queries, 16), randn(2, 2, 7, 16), randn(2, 2, 7, 16)])
        lay, sinks = LAYOUTS[layout], torch.randn(2)
        for qkv in [(lay(q), lay(k), lay(v)), (lay(q), k, v), (q, lay(k), v)]:
            got = hr.attention(*qkv, causal=True, sinks=sinks.cuda(), return_lse=True)
            assert_close(got, formulas.attention(*moved(qkv, "cpu"), causal=True, sinks=sinks))


@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 3, 3), (2, 0, 3), (2, 3, 0), (1, 5, 2)])
def test_empty_sequences(batch, queries, keys):
    q, k = randn(batch, 2, queries, 8), randn(batch, 2, keys, 8)
    with hr.simulate("9.0"):
        out = hr.attention(*moved([q, k, k]), causal=True)
        assert_close([out], formulas.attention(q, k, k, causal=True)[:1])


def test_a_zeroed_workspace_on_a_side_stream():
    """Hopper's kernel counts tiles in its workspace once they outnumber the multiprocessors."""
    q = randn(1, 140, 1, 8)
    with hr.simulate("9.0"):
        side = torch.cuda.Stream()
        with torch.cuda.stream(side):
            out = hr.attention(*moved([q, q, q]))
        side.synchronize()
        assert torch.equal(out.cpu(), q)


def test_the_current_stream_is_used():
    with hr.simulate("8.0"):
        side = torch.cuda.Stream()
        q = randn(1, 1, 4, 8).cuda()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            out = hr.attention(q, q, q)
        with pytest.raises(hr.Fault) as raised:
            hr.attention(out, out, out)
            torch.cuda.synchronize()
    assert raised.value.kind == "race"


@pytest.mark.parametrize("example", ["ragged", "paged"])
def test_indices_may_be_int64_or_on_the_cpu(example):
    function, arguments, keywords = examples()[example]
    exact = getattr(formulas, function)(*arguments, **keywords)
    first, second = arguments[3:]
    with hr.simulate("8.0"):
        for indices in [(first, second.long()), (first, second.long().cuda())]:
            assert_close(run(function, [*moved(arguments[:3]), *indices], moved(keywords)), exact)


@pytest.mark.parametrize("layout", ["contiguous", "fused", "transposed"])
@pytest.mark.parametrize("example", ["step", "delta_token"])
def test_a_step_in_place(layout, example):
    function, arguments, keywords = examples()[example]
    exact, step = getattr(formulas, function)(*arguments, **keywords), getattr(hr, function)
    with hr.simulate("8.0"):
        state = LAYOUTS[layout](arguments[5].cuda())
        step(*moved(arguments[:5]), state, **moved(keywords))
        assert torch.equal(state.cpu(), arguments[5])
        out, same = step(*moved(arguments[:5]), state, **moved(keywords), inplace=True)
        assert same is state
        assert_close((out, state), exact)


def test_an_index_past_the_pool_is_refused():
    _, (q, cache, indices), _ = examples()["sparse"]
    with hr.simulate("8.0"), pytest.raises(ValueError, match=r"indices\[0, 1\] is 41"):
        hr.sparse_mla(*moved([q, cache, indices.where(indices != 39, 41)]))


def test_an_unwritten_input_is_a_fault():
    with hr.simulate("8.0"):
        q = randn(1, 1, 4, 8).cuda()
        with pytest.raises(hr.Fault) as raised:
            hr.attention(q, q, torch.empty_like(q)).cpu()
        assert raised.value.kind == "uninitialized"
        hr.assert_attention(hr.attention(q, q, q), q, q, q)
