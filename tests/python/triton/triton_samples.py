"""Kernels that several tests launch."""

import inspect

import triton
import triton.language as tl


@triton.jit
def double(source, target, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, 2 * tl.load(source + at, mask=at < n), mask=at < n)


@triton.jit
def multiply(a, b, c, K: tl.constexpr, SIDE: tl.constexpr, STEP: tl.constexpr):
    side, step = tl.arange(0, SIDE), tl.arange(0, STEP)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for k in range(0, K, STEP):
        left = tl.load(a + side[:, None] * K + k + step[None, :])
        total = tl.dot(left, tl.load(b + (k + step[:, None]) * SIDE + side[None, :]), total)
    tl.store(c + side[:, None] * SIDE + side[None, :], total)


def quoted(kernel, text):
    """How a report quotes the kernel's line that has this text."""
    lines, first = inspect.getsourcelines(kernel.fn)
    (index,) = (index for index, line in enumerate(lines) if text in line)
    path = kernel.fn.__code__.co_filename
    return f'File "{path}", line {first + index}\n    {lines[index].strip()}'
