"""Pipelined products on 10.0, whose operands come by descriptors."""

import pytest
import torch
import triton
import triton.language as tl
from test_triton_blackwell import FP4
from triton.tools.tensor_descriptor import TensorDescriptor

import headroom_gpu as hr

DEPTH = 512


@triton.jit
def multiply_tiles(a, b, c, ROWS: tl.constexpr, SUMS: tl.constexpr, SPECIALIZE: tl.constexpr):
    total = tl.zeros((ROWS, 64), SUMS)
    for k in tl.range(0, a.shape[1], 64, warp_specialize=SPECIALIZE):
        total = tl.dot(a.load([0, k]), b.load([0, k]).T, total, out_dtype=SUMS)
    c.store([0, 0], total)


@pytest.mark.parametrize(
    ("factors", "sums", "rows", "warps", "specialize"),
    [
        (torch.bfloat16, "float32", 256, 8, False),
        (torch.float16, "float16", 64, 4, False),
        (torch.int8, "int32", 128, 4, False),
        (torch.float16, "float32", 128, 4, True),
    ],
)
def test_a_pipeline(factors, sums, rows, warps, specialize):
    a, b = torch.randint(-1, 2, (rows, DEPTH)), torch.randint(-1, 2, (64, DEPTH))
    with hr.simulate("10.0") as sim:
        c = torch.empty(rows, 64, dtype=getattr(torch, sums), device="cuda")
        operands = (a.to(factors).cuda(), b.to(factors).cuda(), c)
        tiles = [TensorDescriptor.from_tensor(x, [len(x), 64]) for x in operands]
        multiply_tiles[(1,)](
            *tiles, rows, getattr(tl, sums), specialize, num_warps=warps, num_stages=3
        )
        assert torch.equal(c.cpu().long(), a @ b.T)
    # Triton 3.5 keeps integers on mma.sync.
    counter = "tensor_flops" if factors == torch.int8 else "tcgen05_flops"
    assert sim.launches[0].counters[counter] == 2 * rows * 64 * DEPTH


@triton.jit
def multiply_gathered(a, picked, b, scales, c):
    rows = tl.arange(0, 128)
    scale = tl.load(scales + rows[:, None] * 4 + tl.arange(0, 4)[None, :])
    total = tl.zeros((128, 128), tl.float32)
    for k in range(0, a.shape[1], 128):
        left = a.gather(tl.load(picked + rows), k)
        total = tl.dot_scaled(left, scale, "e4m3", b.load([0, k // 2]).T, scale, "e2m1", total)
    tl.store(c + rows[:, None] * 128 + rows[None, :], total)


def test_gathered_fp8_by_padded_fp4():
    a, picked = torch.randint(-3, 4, (200, DEPTH)).float(), torch.randint(200, (128,))
    codes, scales = torch.randint(16, (128, DEPTH)), torch.randint(126, 129, (128, 4))
    factors = torch.exp2(scales - 127.0).repeat_interleave(32, dim=1).repeat(1, DEPTH // 128)
    with hr.simulate("10.0"):
        left = TensorDescriptor.from_tensor(a.to(torch.float8_e4m3fn).cuda(), [1, 128])
        packed = (codes[:, ::2] | codes[:, 1::2] << 4).byte().cuda()
        right = TensorDescriptor.from_tensor(packed, [128, 64])
        c = torch.empty(128, 128, device="cuda")
        multiply_gathered[(1,)](left, picked.int().cuda(), right, scales.byte().cuda(), c)
        assert torch.equal(c.cpu(), (a[picked] * factors) @ (FP4[codes] * factors).T)
