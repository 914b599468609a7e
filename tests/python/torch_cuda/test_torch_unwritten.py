"""What is unwritten is followed through PyTorch's operations, element by element."""

import numpy as np
import pytest
import torch
from torch_copy_kernel import twice

import headroom_gpu as hr
from headroom_gpu import torch_cuda

pytestmark = pytest.mark.usefixtures("simulation")


def on(values, **options):
    return torch.tensor(values, device="cuda", **options)


def state(tensor):
    """Such as "ww..", for two written elements and two that are not."""
    elements = tensor.flatten().unbind()
    return "".join("w" if torch_cuda.first_unwritten(x) is None else "." for x in elements)


def half_written(dtype=torch.float32):
    x = torch.empty(4, dtype=dtype, device="cuda")
    x[:2] = 1
    return x


MAKERS = [
    lambda: torch.empty(4, device="cuda"),
    lambda: torch.empty_like(on([1, 2, 3, 4])),
    lambda: on([1.0]).new_empty(4),
    lambda: torch.empty_strided((2, 2), (1, 2), device="cuda"),
    lambda: torch.empty(0, device="cuda").resize_(4),
    lambda: torch.empty(4).cuda(),
    lambda: torch.empty(4, dtype=torch.int32).to("cuda"),
]
WRITES = {
    "stride": (lambda x: x[::2].fill_(1), "w.w."),
    "column": (lambda x: x.view(2, 2)[:, 1].zero_(), ".w.w"),
    "copy_": (lambda x: x[1:3].copy_(torch.ones(2)), ".ww."),
    "out": (lambda x: torch.add(on([1.0]), 1, out=x[3:]), "...w"),
    "random": (lambda x: x[:3].normal_(), "www."),
    "index_put_": (lambda x: x.index_put_((on([0, 3]),), on(1.0)), "w..w"),
    "accumulate": (lambda x: x.index_put_((on([0]),), on(1.0), accumulate=True), "...."),
    "scatter_": (lambda x: x.scatter_(0, on([2]), on([5.0])), "..w."),
    "index_copy_": (lambda x: x.index_copy_(0, on([1]), on([torch.nan])), ".w.."),
    "masked_fill_": (lambda x: x.masked_fill_(on([True, False, True, True]), 0), "w.ww"),
    "mask": (lambda x: x.__setitem__(on([False, True, False, False]), 1.5), ".w.."),
    "foreach": (lambda x: torch._foreach_zero_([x[:1], x[2:]]), "w.ww"),
    "foreach copy": (
        lambda x: torch._foreach_copy_([x[:1], x[2:]], [on([1.0]), x[:2] + 1]),
        "w...",
    ),
    "triu_": (lambda x: x.view(2, 2).triu_(), "..w."),
    "beta of 0": (lambda x: x.view(2, 2).addmm_(*[on([[1.0, 2], [3, 4]])] * 2, beta=0), "wwww"),
    "times 0": (lambda x: x.mul_(0), "...."),
    "half of an element": (lambda x: x.view(torch.half)[:3].zero_(), "w..."),
    "kernel": (lambda x: twice(x, on([1.0] * 4), 3), "www."),
}
RESULTS = {
    "clone": (lambda x: x.clone(), "ww.."),
    "to": (lambda x: x.half(), "ww.."),
    "round trip": (lambda x: x.cpu().cuda(), "ww.."),
    "contiguous": (lambda x: x.view(2, 2).T.contiguous(), "w.w."),
    "cat": (lambda x: torch.cat([x[1:], on([1.0])]), "w..w"),
    "index": (lambda x: x[on([3, 0])], ".w"),
    "where": (lambda x: torch.where(on([True, True, True, False]), x, 0), "ww.w"),
    "arithmetic": (lambda x: x * 2 + x.flip(0)[1:2].expand(4).clamp(0, 1), "...."),
    "comparison": (lambda x: x > 5, "ww.."),
    "nan_to_num": (lambda x: x.nan_to_num(), "ww.."),
    "sum": (lambda x: x.view(2, 2).sum(1), "w."),
    "max": (lambda x: torch.stack(x.view(2, 2).max(1)), "w.w."),
    "argmax": (lambda x: x.view(2, 2).argmax(1), "w."),
    "cumsum": (lambda x: x.cumsum(0), "ww.."),
    "softmax": (lambda x: x.view(2, 2).softmax(1), "ww.."),
    "product": (lambda x: x.view(2, 2) @ on([[1.0, 0], [0, 0]]), "ww.."),
    "integer times 0": (lambda x: x.int() * on([1, 1, 0, 1]), "www."),
    "and": (lambda x: (x > 0) & on([True, True, False, True]), "www."),
    "foreach": (lambda x: torch.cat(torch._foreach_add([x[:1], x[1:]], 1)), "ww.."),
    "like": (lambda x: torch.zeros_like(x), "wwww"),
    "resize_": (lambda x: x.zero_().resize_(6), "wwww.."),
}


@pytest.mark.parametrize("make", MAKERS)
def test_new_memory_is_unwritten(make):
    assert state(make()) == "...."


@pytest.mark.parametrize("name", WRITES)
def test_exactly_what_is_written_counts(name):
    write, expected = WRITES[name]
    x = torch.empty(4, device="cuda")
    write(x)
    assert state(x) == expected


@pytest.mark.parametrize("name", RESULTS)
def test_results_carry_the_state(name):
    compute, expected = RESULTS[name]
    assert state(compute(half_written())) == expected


@pytest.mark.parametrize(
    "look",
    [
        lambda x: x[3].item(),
        lambda x: (x - 1).abs().max() > 0.1 or None,  # which a NaN would pass
        lambda x: (x.cpu() - 1).abs().max() > 0.1 or None,
        lambda x: torch.equal(x, x),
        lambda x: torch.allclose(x, x, equal_nan=True),
        lambda x: torch.testing.assert_close(x, torch.ones_like(x)),
        lambda x: x.nonzero(),
        lambda x: (x > 0).tolist(),
        lambda x: torch.tensor([x[3]]),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_a_value_that_reaches_python_is_a_fault(look, dtype):
    with pytest.raises(hr.Fault, match=r"torch.empty at test_torch_unwritten.py:\d+") as caught:
        look(half_written(dtype))
    assert caught.value.kind == "uninitialized"


def test_an_unwritten_index_is_a_fault():
    with pytest.raises(hr.Fault):
        on([1.0, 2.0])[half_written(torch.int64)]


def test_discarded_padding_is_no_fault(simulation):
    x = half_written()
    assert (x * 3).exp().log().cpu()[:2].sum().item() == pytest.approx(6)
    assert x[on([True, True, False, False])].sum().item() == 2
    assert "nan" in repr(x) and not simulation.failures


def test_lists_and_arrays_hold_poison():
    assert str(half_written().nan_to_num().tolist()) == "[1.0, 1.0, nan, nan]"
    array = np.asarray(half_written(torch.int32).cpu().numpy())
    assert array.tolist() == [1, 1, 0x7F7F7F7F, 0x7F7F7F7F]


@pytest.mark.parametrize(
    "passes",
    [
        lambda x: max(abs(value - 1) for value in x.tolist()) < 0.1,
        lambda x: not np.abs(x.cpu().numpy() - 1).max() > 0.1,
        lambda x: not (x.cpu().numpy().astype(np.float64).reshape(-1, 2) > 9).any(),
        lambda x: not any(value > 9 for value in x.cpu().numpy()),
        lambda x: not np.asarray(x.cpu()).max() > 9,
        lambda x: not np.linalg.norm(x.cpu().float().numpy()) > 9,
        lambda x: not np.concatenate([x.cpu().numpy()] * 2).max() > 9,
        lambda x: not any(value > 9 for value in x.cpu().numpy().tolist()),
        lambda x: np.testing.assert_allclose(x.cpu(), x.cpu().numpy()) is None,
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_lists_and_arrays_are_followed(passes, dtype):
    assert passes(half_written(dtype)[:2])
    with pytest.raises(hr.Fault, match=r"torch.empty at test_torch_unwritten.py:\d+"):
        passes(half_written(dtype))


def test_padding_may_be_dropped_from_lists_and_arrays(simulation):
    array = half_written().cpu().numpy()
    np.testing.assert_allclose((array * 2)[:2], [2, 2])
    assert half_written().tolist()[:2] == [1, 1] and "nan" in repr(array)
    array[2:] = 0
    assert array.sum() == 2 and not simulation.failures


def test_a_host_tensor_may_be_filled_unseen():
    host = torch.empty(4)
    host.numpy()[:3] = 1
    assert state(host.cuda()) == "www."


def test_a_kernel_sees_what_pytorch_left_unwritten():
    x, out = half_written().clone(), torch.empty(4, device="cuda")
    twice(out, x, 2)
    with pytest.raises(hr.Fault) as caught:
        twice(out, x, 3)
    assert caught.value.kind == "uninitialized"
