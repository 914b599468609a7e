"""Unmodified packages against their own references. Each fixes the architecture when imported."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize(
    ("program", "device", "kernels"),
    [
        ("gated_delta_rule.py", "9.0", ["chunk_fwd_kernel_o", "chunk_bwd_kernel_dv_local"]),
        ("liger.py", "12.0", ["_rms_norm_backward_kernel", "liger_cross_entropy_kernel"]),
        ("chunked_scan.py", "10.0", ["_chunk_scan_fwd_kernel", "_state_passing_bwd_kernel"]),
    ],
)
def test_forward_and_backward(program, device, kernels):
    command = [sys.executable, "-B", PROGRAMS / "simulated.py", PROGRAMS / program, device, "1"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert set(kernels) <= set(ran.stdout.splitlines()[-1].split())


def test_our_delta_rule_is_as_lean_as_flash_linear_attentions():
    command = [sys.executable, "-B", PROGRAMS / "delta_peer.py"]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert len(ran.stdout.splitlines()) == 10
