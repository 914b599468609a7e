"""Planted bugs, and the Python lines that their reports name."""

import importlib.util
import os
import subprocess
import sys

import pytest
import torch
import triton
import triton.language as tl
from triton_samples import double, quoted

import headroom_gpu as hr


@pytest.fixture(autouse=True)
def simulation():
    with hr.simulate("8.0") as simulation:
        yield simulation


def report(kind, kernel, grid, *arguments):
    with pytest.raises(hr.Fault) as raised:
        kernel[grid](*arguments)
    assert raised.value.kind == kind
    return str(raised.value)


@triton.jit
def unmasked(source, target, n):
    at = tl.arange(0, 128)
    value = tl.load(source + at, mask=at < n, other=0)
    tl.store(target + at, value)


def test_a_missing_mask_and_the_launch_after_it():
    x, y = torch.ones(100, device="cuda"), torch.empty(100, device="cuda")
    text = report("out-of-bounds", unmasked, (1,), x, y, 100)
    assert "'target' (400 bytes) at offset 400" in text
    assert quoted(unmasked, "tl.store") in text
    double[(1,)](x, y, 100, 128)
    assert y.tolist() == [2] * 100


def test_an_overrun_of_a_views_storage():
    x, y = torch.ones(128, device="cuda"), torch.empty(128, device="cuda")
    assert "'source' (512 bytes)" in report("out-of-bounds", double, (1,), x[4:], y, 128, 128)


def test_a_race_between_programs():
    @triton.jit
    def count(total):
        seen = tl.load(total)
        tl.store(total, seen + 1)

    text = report("race", count, (2,), torch.zeros(1, device="cuda"))
    assert "'total'" in text
    assert quoted(count, "tl.store") in text


def test_a_race_within_a_program():
    @triton.jit
    def reverse(data, out, BARRIER: tl.constexpr):
        at = tl.arange(0, 128)
        tl.store(data + at, at)
        if BARRIER:
            tl.debug_barrier()
        tl.store(out + at, tl.load(data + 127 - at))

    data, out = (torch.zeros(128, device="cuda") for _ in range(2))
    reverse[(1,)](data, out, True)
    text = report("race", reverse, (1,), data, out, False)
    assert quoted(reverse, "data + at") in text
    assert quoted(reverse, "127 - at") in text


def test_a_read_of_torch_empty():
    x, y = torch.empty(128, device="cuda"), torch.empty(128, device="cuda")
    x[:127] = 1
    double[(1,)](x, y, 127, 128)
    assert "'source'" in report("uninitialized", double, (1,), x, y, 128, 128)


@triton.jit
def fetch(pointer):
    return tl.load(pointer + tl.arange(0, 64))


def test_inlined_code_is_reported_with_its_caller():
    @triton.jit
    def total(source, out):
        tl.store(out, tl.sum(fetch(source)))

    text = report("out-of-bounds", total, (1,), *(torch.ones(8, device="cuda") for _ in range(2)))
    assert quoted(fetch, "tl.load") in text
    assert quoted(total, "tl.sum") in text


def test_device_assert(capfd):
    @triton.jit(debug=True)
    def positive(source):
        tl.device_assert(tl.load(source) > 0, "not positive")

    positive[(1,)](torch.ones(1, device="cuda"))
    text = report("crash", positive, (1,), torch.zeros(1, device="cuda"))
    assert "not positive" in text
    assert quoted(positive, "device_assert") in text


COPIED = """import triton
import triton.language as tl
@triton.jit({gap})
def clear(pointer):
    tl.store(pointer + 1, 0)
"""


def test_a_cached_copy_is_not_named_in_its_place(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_DISABLE_LINE_INFO", "1")
    (tmp_path / "é b").mkdir()
    for name, gap in ("a.py", ""), ("é b/a.py", ""), ("é b/a.py", "\n\n"):
        (tmp_path / name).write_text(COPIED.format(gap=gap), encoding="utf-8")
        spec = importlib.util.spec_from_file_location("copied", tmp_path / name)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        text = report("out-of-bounds", module.clear, (1,), torch.ones(1, device="cuda"))
        assert quoted(module.clear, "tl.store") in text


def test_the_interpreter_gives_no_verdict():
    program = """if True:
        import headroom_gpu as hr, torch
        from triton_samples import double
        with hr.simulate():
            x = torch.ones(16, device="cuda")
            double[(1,)](x, x, 16, 16)"""
    path = os.pathsep.join([os.path.dirname(__file__), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": path}
    command = [sys.executable, "-B", "-c", program]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert "Unchecked: kernel double was defined under TRITON_INTERPRET=1" in ran.stderr
