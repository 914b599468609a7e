"""Descriptors, clusters, Gluon, and the other kinds of launch."""

import contextvars

import pytest
import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_samples import multiply

import headroom_gpu as hr


@triton.jit
def double_tile(source, target):
    corner = [16 * tl.program_id(0), 0]
    target.store(corner, 2 * source.load(corner))


@triton.jit
def describe_and_double(source, target, rows):
    double_tile(
        tl.make_tensor_descriptor(source, [rows, 40], [40, 1], [16, 64]),
        tl.make_tensor_descriptor(target, [rows, 40], [40, 1], [16, 64]),
    )


def matrices():
    x = torch.randn(20, 40, device="cuda", dtype=torch.bfloat16)
    return x, torch.empty_like(x)


@pytest.mark.parametrize("device", ["8.0", "9.0", "10.0", "12.0"])
def test_host_descriptors(device):
    with hr.simulate(device):
        x, y = matrices()
        source, target = (TensorDescriptor.from_tensor(t, [16, 64]) for t in (x, y))
        compiled = double_tile[(2,)](source, target)
        assert torch.equal(y, 2 * x)
        assert ("cp.async.bulk.tensor" in compiled.asm["ptx"]) == (device != "8.0")
        with pytest.raises(hr.Fault, match="'source'"):
            double_tile[(2,)](TensorDescriptor(x, [21, 40], [40, 1], [16, 64]), target)


@pytest.mark.skipif(
    not hasattr(TensorDescriptor, "round_f32_to_tf32"), reason="needs a newer Triton"
)
def test_descriptors_round_to_tf32():
    """On 8.0, Triton's own code does the rounding."""
    x = torch.randn(20, 40)
    results = []
    for device in ["8.0", "10.0"]:
        with hr.simulate(device):
            y = torch.empty_like(x, device="cuda")
            source = TensorDescriptor.from_tensor(x.cuda(), [16, 64], round_f32_to_tf32=True)
            double_tile[(2,)](source, TensorDescriptor.from_tensor(y, [16, 64]))
            results.append(y.cpu())
    assert torch.equal(*results)
    assert not torch.equal(results[0], 2 * x)


@pytest.mark.parametrize("device", ["8.0", "9.0", "10.0", "12.0"])
def test_device_descriptors(device):
    def launch():
        triton.set_allocator(lambda size, *_: torch.empty(size, device="cuda", dtype=torch.int8))
        describe_and_double[(2,)](x, y, 20)

    with hr.simulate(device):
        x, y = matrices()
        contextvars.copy_context().run(launch)
        assert torch.equal(y, 2 * x)


def test_scratch_needs_an_allocator():
    with hr.simulate("9.0"), pytest.raises(RuntimeError, match="no allocator was set"):
        contextvars.Context().run(describe_and_double[(2,)], *matrices(), 20)


@pytest.mark.parametrize("device", ["9.0", "10.0"])
def test_a_cluster(device):
    if device == "10.0" and triton.__version__.startswith("3.5."):
        pytest.skip("Triton 3.5 mixes two .cta_groups in one kernel")
    with hr.simulate(device) as sim:
        a, b = (torch.randn(128, 128, device="cuda").half() for _ in range(2))
        c = torch.empty(128, 128, device="cuda")
        multiply[(1,)](a, b, c, 128, 128, 64, num_ctas=2)
        torch.testing.assert_close(c, a.float() @ b.float(), atol=1e-3, rtol=1e-3)
    assert sorted(sim.launches[0].grid) == [1, 1, 2]


def test_a_cooperative_grid():
    @triton.jit
    def meet(arrived):
        tl.atomic_add(arrived, 1)
        while tl.atomic_add(arrived, 0) < tl.num_programs(0):
            pass

    with hr.simulate("9.0"):
        arrived = torch.zeros(1, device="cuda", dtype=torch.int32)
        meet[(4,)](arrived, launch_cooperative_grid=True)
        assert arrived.item() == 4
        with pytest.raises(hr.Fault) as raised:
            meet[(100000,)](arrived, launch_cooperative_grid=True)
    assert raised.value.kind == "launch-limit"


@triton.jit
def increment(source, target, WAIT: tl.constexpr):
    if WAIT:
        gdc_wait()
    gdc_launch_dependents()
    tl.store(target, tl.load(source) + 1)


@pytest.mark.parametrize("stages", [[1], [1, 2]])
def test_a_dependent_launch_must_wait(stages):
    tuned = triton.autotune([triton.Config({}, num_stages=n) for n in stages], [])(increment)
    with hr.simulate("9.0"):
        a, b, c = (torch.zeros(1, device="cuda") for _ in range(3))
        increment[(1,)](a, b, True)
        tuned[(1,)](b, c, True, launch_pdl=True)
        assert c.item() == 2
        increment[(1,)](a, b, True)
        with pytest.raises(hr.Fault, match="before griddepcontrol.wait"):
            tuned[(1,)](b, c, False, launch_pdl=True)


@gluon.jit
def through_shared(source, target):
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    at = gl.arange(0, 128, layout=layout)
    plain: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0])
    tile = gl.allocate_shared_memory(gl.float32, [128], plain, gl.load(source + at))
    gl.store(target + 127 - at, tile.load(layout))


def test_gluon():
    with hr.simulate("9.0"):
        x, y = torch.arange(128.0, device="cuda"), torch.empty(128, device="cuda")
        through_shared[(1,)](x, y)
        assert torch.equal(y, x.flip(0))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("device", ["8.0", "10.0"])
def test_the_compilers_own_races_are_no_fault(device, dtype):
    @triton.jit
    def scale_by_dot(a, b):
        at = tl.arange(0, 64)  # Half the threads load copies, and every lane stores the sum.
        tl.store(a + at, tl.sum(tl.load(a + at) * tl.load(b + at)) + tl.max(tl.load(b + at)))

    with hr.simulate(device, pedantic=True):
        torch.manual_seed(0)
        for _ in range(8):
            a, b = torch.randn(2, 64, device="cuda", dtype=dtype)
            expected = a.double() @ b.double() + b.max()
            scale_by_dot[(1,)](a, b)
            assert (a - expected).abs().max() < 50 * torch.finfo(dtype).eps


@triton.jit
def merge_moments(mean, squares, count, other_mean, other_squares, other_count):
    step, total = other_mean - mean, count + other_count
    share = other_count / total
    return mean + step * share, squares + other_squares + step * step * count * share, total


def test_a_reduction_may_round_differently_in_each_lane():
    @triton.jit
    def variance(source, target):
        x = tl.load(source + tl.arange(0, 128))
        ones = tl.full([128], 1, tl.float32)
        _, squares, count = tl.reduce((x, ones - 1, ones), 0, merge_moments)
        tl.store(target, squares / count)

    with hr.simulate("9.0", pedantic=True):
        torch.manual_seed(0)
        x, y = torch.randn(128, device="cuda"), torch.empty((), device="cuda")
        variance[(1,)](x, y)
        torch.testing.assert_close(y, x.var(correction=0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float8_e5m2])
def test_a_small_tile_in_place_through_two_parameters(dtype):
    @triton.jit
    def increment(source, target):
        at = tl.arange(0, 4)
        tl.store(target + at, tl.load(source + at).to(tl.float32) + 1)

    with hr.simulate("9.0", pedantic=True):
        x = torch.arange(4, device="cuda").to(dtype)
        increment[(1,)](x, x)
        assert x.float().tolist() == [1, 2, 3, 4]


def test_a_lock_that_is_never_released():
    @triton.jit
    def take(lock):
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass

    with hr.simulate("8.0"), pytest.raises(hr.Fault, match=r"(?s)deadlock.*while tl.atomic_cas"):
        take[(2,)](torch.zeros(1, dtype=torch.int32, device="cuda"))


def test_no_bandwidth_is_made_up():
    with hr.simulate("9.0"):
        assert 0 < triton.testing.get_dram_gbps() < 1e-3
