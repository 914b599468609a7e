"""torch.compile's kernels run on the simulator."""

import os

import pytest
import torch
import torch._inductor.config
import triton
import triton.language as tl

import headroom_gpu as hr


@pytest.fixture(autouse=True)
def own_cache_and_no_cxx(monkeypatch, tmp_path_factory):
    cache = tmp_path_factory.getbasetemp() / "inductor"
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(cache))
    with torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",)}):
        yield
    assert os.environ["TORCHINDUCTOR_CACHE_DIR"] == str(cache)
    assert not [path for path in cache.rglob("*") if path.is_file()]


@triton.jit
def add_one(source, target, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, tl.load(source + at, at < count) + 1, at < count)


def names(simulation):
    return [launch.name for launch in simulation.launches]


def test_forward_and_backward(simulation):
    def model(x, weight):
        assert x.is_cuda and x.device.type == "cuda"
        bias = torch.arange(8, device=x.device) + torch.tensor([1.0] * 8, device="cuda")
        return ((x @ weight).sin() + bias).softmax(-1)[:, 0].sum()

    inputs = [torch.randn(8, 8, device="cuda", requires_grad=True) for _ in range(2)]
    loss = torch.compile(model, fullgraph=True, mode="max-autotune")(*inputs)
    forward = len(simulation.launches)
    gradients = torch.autograd.grad(loss, inputs)
    assert 0 < forward < len(simulation.launches)
    assert all(name.startswith("triton_") for name in names(simulation))
    torch.testing.assert_close(loss, model(*inputs))
    torch.testing.assert_close(gradients, torch.autograd.grad(model(*inputs), inputs))


def test_each_card_and_each_side_gets_its_own_code():
    compiled = torch.compile(lambda x: x + (1 if x.is_cuda else 2))
    for card in ("8.0", "9.0"):
        with hr.simulate(card) as simulation:
            assert compiled(torch.zeros(2)).tolist() == [2, 2] and not simulation.launches
            assert compiled(torch.zeros(2, device="cuda")).tolist() == [1, 1]
            assert simulation.launches[0].ptx_target.startswith("sm_" + card.replace(".", ""))


@pytest.mark.parametrize("backend", ["inductor", "eager"])
def test_both_sides_autocast_and_a_graph_break(simulation, backend):
    def function(x, host):
        host.add_(1)
        with torch.autocast("cuda", torch.bfloat16):
            product = x @ host.cuda()
        torch._dynamo.graph_break()
        return product, product.float().cpu() + host

    host = torch.ones(2, 2)
    product, total = torch.compile(function, backend=backend)(torch.ones(2, 2).cuda(), host)
    assert product.is_cuda and product.dtype == torch.bfloat16
    assert not total.is_cuda and total.tolist() == [[6, 6]] * 2 and host.tolist() == [[2, 2]] * 2


def test_a_users_kernel_is_checked(simulation):
    @torch.compile(fullgraph=True, dynamic=True)
    def function(x, count):
        out = torch.empty_like(x)
        add_one[(1,)](x, out, count, BLOCK=16)
        return out

    x = torch.ones(8, device="cuda")
    assert function(x, 8).tolist() == [2] * 8 and "add_one" in names(simulation)[0]
    for count, kind in [(9, "out-of-bounds"), (7, "uninitialized")]:
        with pytest.raises(hr.Fault) as caught:
            function(x, count).sum().item()
        assert caught.value.kind == kind


def test_every_config_of_a_users_kernel_runs(simulation):
    tuned = triton.autotune([triton.Config({"BLOCK": n}) for n in (4, 8)], key=[])(add_one)

    @torch.compile(fullgraph=True)
    def function(x):
        out = torch.empty_like(x)
        tuned[lambda meta: (8 // meta["BLOCK"],)](x, out, 8)
        return out

    assert function(torch.ones(8, device="cuda")).tolist() == [2] * 8
    assert sorted(launch.grid[0] for launch in simulation.launches if launch.trial) == [1, 2]


@torch.library.triton_op("torch_tests::add_one", mutates_args=())
def add_one_operator(x: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda
    out = torch.empty(x.shape, device="cuda")
    torch.library.wrap_triton(add_one)[(1,)](x, out, 8, BLOCK=8)
    return out


class AddOne(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        with torch.cuda.device(x.device):
            return add_one_operator(x)

    @staticmethod
    def backward(ctx, gradient):
        return add_one_operator(gradient.contiguous())


@pytest.mark.parametrize("backend", ["inductor", "aot_eager"])
def test_an_operator_within_an_autograd_function(simulation, backend):
    x = torch.ones(8, device="cuda", requires_grad=True)
    torch.compile(lambda x: AddOne.apply(x), fullgraph=True, backend=backend)(x).sum().backward()
    assert x.grad.is_cuda and x.grad.tolist() == [2] * 8
    assert sum("add_one" in name for name in names(simulation)) >= 2


def test_control_flow(simulation):
    x = torch.ones(2, device="cuda")
    result = torch.cond(x[0] > 0, lambda x: x + torch.ones(2, device=x.device), lambda x: -x, (x,))
    assert result.is_cuda and result.tolist() == [2, 2]


def test_streams_within_a_graph_are_refused(simulation):
    side = torch.cuda.Stream()

    @torch.compile
    def function(x):
        y = x + 1
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            return y * 2

    with pytest.raises(hr.Unchecked, match="streams"):
        function(torch.ones(2, device="cuda"))
