"""Parts of PyTorch that differ on the CPU, or that reach CUDA by a way of their own."""

import pytest
import torch
from torch.nn.attention.bias import causal_lower_right

pytestmark = pytest.mark.usefixtures("simulation")


def test_a_lazy_module():
    assert torch.nn.LazyLinear(3).cuda()(torch.ones(2, 4).cuda()).is_cuda


def test_data_parallel():
    model = torch.nn.DataParallel(torch.nn.Linear(4, 3).cuda())
    assert model(torch.ones(2, 4)).is_cuda and model(torch.ones(2, 4).cuda()).shape == (2, 3)


def test_a_subclass_is_constructed():
    q, k = torch.randn(1, 1, 2, 8).cuda(), torch.randn(1, 1, 4, 8).cuda()
    attend = torch.nn.functional.scaled_dot_product_attention
    mask = torch.ones(2, 4, dtype=torch.bool).tril(2).cuda()
    torch.testing.assert_close(attend(q, k, k, causal_lower_right(2, 4)), attend(q, k, k, mask))


def test_integers_are_counted_but_not_multiplied_as_matrices():
    x = torch.tensor([[1, 2], [2, 0]]).cuda()
    assert torch.histc(x, bins=4, min=0, max=3).tolist() == [1, 1, 2, 0]
    with pytest.raises(NotImplementedError, match="mm_cuda"):
        x @ x


def test_a_profile_has_the_cpus_events(capfd):
    with pytest.warns(match="no kernels"), torch.cuda.profiler.profile():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            torch.ones(2).cuda().sum()
    assert "aten::sum" in profile.key_averages().table()
    assert "CUDA" not in capfd.readouterr().err


def test_sync_debug_mode():
    x = torch.ones(1).cuda()
    torch.cuda.set_sync_debug_mode("error")
    y = x + 1
    with pytest.raises(RuntimeError, match="synchronizing"):
        y.item()


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_fp8_can_be_indexed(dtype):
    pool = torch.arange(4.0, device="cuda").to(dtype)
    pages = torch.tensor([3, 1], device="cuda")
    for picked in (pool[pages], pool.index_select(0, pages), pool.gather(0, pages)):
        assert (picked.is_cuda, picked.dtype, picked.float().tolist()) == (True, dtype, [3, 1])
