import pytest
import torch
import triton
import triton.language as tl
from triton_samples import double

import headroom_gpu as hr


@pytest.fixture(autouse=True)
def simulation():
    with hr.simulate("8.0") as simulation:
        yield simulation


def test_views_and_overlapping_tensors():
    x = torch.arange(40.0, device="cuda")
    double[(1,)](x[3:], x[21:], 10, 16)
    assert x.tolist() == [*range(21), *range(6, 26, 2), *range(31, 40)]


def test_every_scalar_type():
    @triton.jit
    def keep(
        reals, whole, a: tl.float16, b: tl.bfloat16, c, d: tl.float64, e, f: tl.int8, g, h, i
    ):  # fmt: skip
        tl.store(reals, a)
        tl.store(reals + 1, b)
        tl.store(reals + 2, c)
        tl.store(reals + 3, d)
        tl.store(whole, e)
        tl.store(whole + 1, f)
        tl.store(whole + 2, g)
        tl.store(whole + 3, h)
        tl.store(whole + 4, i >> 1)

    reals = torch.empty(4, device="cuda", dtype=torch.float64)
    whole = torch.empty(5, device="cuda", dtype=torch.int64)
    keep[(1,)](reals, whole, 0.1, 1.01, 1e300, 0.1, True, 100, -7, -(2**40), 2**64 - 2)
    assert reals.tolist() == [0.0999755859375, 1.0078125, float("inf"), 0.1]
    assert whole.tolist() == [1, 100, -7, -(2**40), 2**63 - 1]


def test_tuples_none_and_constants():
    @triton.jit
    def gather(out, nothing, nested, one):
        tl.static_assert(nothing is None)
        tl.store(out, tl.load(nested[0]) * nested[1][0] + nested[1][1] + tl.load(nested[2]) + one)

    x = torch.tensor([2.0, 100.0], device="cuda")
    out = torch.empty(1, device="cuda")
    gather[(1,)](out, None, (x, (5, 1), x[1:]), 1)
    assert out.item() == 112


def test_reinterpreted_tensors_and_addresses():
    @triton.jit
    def add(out, table, address):
        pointer = tl.pointer_type(tl.int32)
        tl.store(out, tl.load(tl.load(table).to(pointer)) + tl.load(address.to(pointer)))

    a, b = (torch.tensor([n], device="cuda", dtype=torch.int32) for n in (0x3F000000, 0x800000))
    out = torch.empty(1, device="cuda")
    table = torch.tensor([a.data_ptr()], device="cuda")
    add[(1,)](triton.reinterpret(out, tl.int32), table, b.data_ptr())
    assert out.item() == 1


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: triton.reinterpret(x, tl.float32)])
def test_a_cpu_tensor_is_refused(simulation, wrap):
    with pytest.raises(ValueError, match=r"accessed from Triton \(cpu tensor\?\): 'source'"):
        double[(1,)](wrap(torch.ones(16)), torch.empty(16, device="cuda"), 16, 16)
    assert not simulation.launches


def test_an_empty_grid_launches_nothing(simulation):
    x = torch.empty(0, device="cuda")
    double[(0,)](x, x, 0, 16)
    assert not simulation.launches


def test_grid_limits():
    x = torch.ones(16, device="cuda")
    with pytest.raises(hr.Fault, match="65535") as raised:
        double[(1, 65536)](x, x, 0, 16)
    assert raised.value.kind == "launch-limit"
    with pytest.raises(OverflowError):
        double[(2**32 + 1,)](x, x, 0, 16)
