"""Products through tensor memory, and with block scales."""

import pytest
import torch
import triton
import triton.language as tl
from triton_samples import multiply

import headroom_gpu as hr

FP4 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


@pytest.mark.parametrize(
    ("device", "dtype", "side"),
    [("10.0", torch.float16, 64), ("10.0", torch.float32, 128), ("10.0", torch.float8_e4m3fn, 128)],
)
def test_dot(device, dtype, side):
    a, b = torch.randint(-3, 4, (side, 128)).float(), torch.randint(-3, 4, (128, side)).float()
    with hr.simulate(device) as sim:
        c = torch.empty(side, side, device="cuda")
        multiply[(1,)](a.to(dtype).cuda(), b.to(dtype).cuda(), c, 128, side, 32)
        assert torch.equal(c.cpu(), a @ b)
    counters = sim.launches[0].counters
    assert counters["tcgen05_flops"] == counters["tensor_flops"] == 2 * side * side * 128


@triton.jit
def multiply_scaled(a, a_scales, b, b_scales, c):
    rows, pairs, blocks = tl.arange(0, 128), tl.arange(0, 64), tl.arange(0, 4)
    elements, scales = rows[:, None] * 64 + pairs[None, :], rows[:, None] * 4 + blocks[None, :]
    left, left_scales = tl.load(a + elements), tl.load(a_scales + scales)
    right, right_scales = tl.load(b + elements), tl.load(b_scales + scales)
    total = tl.dot_scaled(left, left_scales, "e2m1", right.T, right_scales, "e2m1")
    tl.store(c + rows[:, None] * 128 + rows[None, :], total)


def scaled_matrix():
    codes, scales = torch.randint(16, (128, 128)), torch.randint(126, 129, (128, 4))
    values = FP4[codes] * torch.exp2(scales - 127.0).repeat_interleave(32, dim=1)
    return values, (codes[:, ::2] | codes[:, 1::2] << 4).byte().cuda(), scales.byte().cuda()


@pytest.mark.parametrize("device", ["10.0", "12.0"])
def test_dot_scaled(device):
    with hr.simulate(device):
        (a, *left), (b, *right) = scaled_matrix(), scaled_matrix()
        c = torch.empty(128, 128, device="cuda")
        multiply_scaled[(1,)](*left, *right, c)
        assert torch.equal(c.cpu(), a @ b.T)
