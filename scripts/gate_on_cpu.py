"""Measures the gate's false alarms on real timings of unchanged CPU work.

Usage: python3 scripts/gate_on_cpu.py bazel-bin/harness/headroom [RUNS]
"""

import hashlib
import json
import random
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path

BASE_RUNS, HEAD_RUNS = 10, 3
WORK: dict[str, Callable[[bytes], object]] = {
    "sha512": lambda data: hashlib.sha512(data * 16).digest(),
    "deflate": zlib.compress,
    "sort": lambda data: sorted(data[::4]),
    "sum": lambda data: sum(data * 2),
    "split": lambda data: (data * 16).split(b"\0"),
}


def print_one_run() -> None:
    """Times 100 cases, seven samples each."""
    for name, work in WORK.items():
        for size in range(8000, 18000, 500):
            data = random.Random(size).randbytes(size)
            samples = []
            for _ in range(7):
                began = time.perf_counter_ns()
                work(data)
                samples.append((time.perf_counter_ns() - began) / 1000)
            print(json.dumps({"name": f"{name}/{size}", "device": "cpu", "samples_us": samples}))


def report(title: str, headroom: list[str], splits: list[list[int]]) -> None:
    outcomes = []
    for runs in splits:
        base, head = (",".join(map(str, side)) for side in (runs[:BASE_RUNS], runs[BASE_RUNS:]))
        command = [headroom[0], "gate", *headroom[1:], "--base", base, "--head", head, "--json=-"]
        outcomes.append(
            json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        )
    alarms, doubts = (
        sum(outcome["verdict"] == verdict for outcome in outcomes) / len(outcomes)
        for verdict in ("regression", "inconclusive")
    )
    noise, detectable = (
        sorted(outcome[key] for outcome in outcomes)[len(outcomes) // 2]
        for key in ("noise_percent", "detectable_percent")
    )
    print(
        f"{title}: of {len(outcomes)} gates, {alarms:.1%} alarm and {doubts:.1%} give no verdict;"
        f" median noise {noise:.1f}%, median detectable slowdown {detectable:.0f}%"
    )


def study(headroom: list[str], count: int) -> None:
    size = BASE_RUNS + HEAD_RUNS
    windows = [list(range(first, first + size)) for first in range(1, count - size + 2)]
    report("Head after base", headroom, windows)
    draw = random.Random(1)
    report("Head among base", headroom, [draw.sample(window, size) for window in windows])


def main(binary: str, count: str = "400") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{run}.jsonl") for run in range(int(count))]
        for file in files:
            file.write_bytes(subprocess.check_output([sys.executable, __file__, "--one-run"]))
        headroom = [binary, "--db", f"{scratch}/runs.db"]
        subprocess.run([binary, "import", *headroom[1:], *files], check=True)
        study(headroom, len(files))


if __name__ == "__main__":
    if sys.argv[1:] == ["--one-run"]:
        print_one_run()
    elif len(sys.argv) in (2, 3):
        main(*sys.argv[1:])
    else:
        sys.exit(__doc__)
