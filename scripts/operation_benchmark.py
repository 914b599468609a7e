"""Prints the CPU time of small PyTorch operations, on the host and on the simulated device."""

import time
import timeit

import torch

import headroom_gpu as hr

STATEMENTS = ("x.shape", "x.device", "x[1]", "x + x", "torch.empty_like(x)")


def microseconds(device: str) -> list[float]:
    names = {"torch": torch, "x": torch.ones(16, device=device)}
    timers = (timeit.Timer(text, timer=time.process_time, globals=names) for text in STATEMENTS)
    return [min(timer.repeat(repeat=5, number=2000)) / 2000 * 1e6 for timer in timers]


if __name__ == "__main__":
    host = microseconds("cpu")
    with hr.simulate("9.0"):
        simulated = microseconds("cuda")
    for text, plain, within in zip(STATEMENTS, host, simulated, strict=True):
        print(f"{text:20} {plain:6.1f} us on the host {within:6.1f} us simulated")
