"""Gives the CPU time of a Triton launch on the simulator, and under TRITON_INTERPRET=1.

Usage: python scripts/triton_launch_benchmark.py, with headroom_gpu, PyTorch and Triton installed
"""

import contextlib
import os
import subprocess
import sys
import time

import torch
import triton
import triton.language as tl

import headroom_gpu as hr

BLOCK = 1024
PROGRAMS = (1, 64)
ROUNDS = 5
LAUNCHES = 40


@triton.jit  # type: ignore[untyped-decorator]
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.int32, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def milliseconds(programs: int, device: str) -> float:
    """The least of several rounds, the first of which also compiles."""
    x, y, out = (torch.rand(programs * BLOCK, device=device) for _ in range(3))
    rounds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(LAUNCHES):
            add[(programs,)](x, y, out, len(x), BLOCK)
        rounds.append(time.process_time() - start)
    assert torch.equal(out, x + y)
    return min(rounds) / LAUNCHES * 1000


def main() -> None:
    interprets = triton.knobs.runtime.interpret
    name, device = ("interpreter", "cpu") if interprets else ("simulator", "cuda")
    with contextlib.nullcontext() if interprets else hr.simulate("9.0", threads=1):
        for programs in PROGRAMS:
            print(f"{name:11} {programs:2} x {BLOCK}: {milliseconds(programs, device):7.2f} ms")
    if not interprets:
        sys.stdout.flush()
        environment = os.environ | {"TRITON_INTERPRET": "1"}
        subprocess.run([sys.executable, __file__], env=environment, check=True)


if __name__ == "__main__":
    main()
