"""mamba-ssm's chunked scan, over two chunks."""

import importlib.util
import sys

import torch
from agreement import check

# The package's __init__ imports its CUDA extension, which the Triton ops do not need.
sys.modules["mamba_ssm"] = importlib.util.module_from_spec(importlib.util.find_spec("mamba_ssm"))
ssd = importlib.import_module("mamba_ssm.ops.triton.ssd_combined")

torch.manual_seed(0)
length, heads, chunk = 128, 2, 64
check(
    lambda **inputs: ssd.mamba_chunk_scan_combined(**inputs, chunk_size=chunk, dt_softplus=True),
    lambda **inputs: ssd.ssd_chunk_scan_combined_ref(**inputs, chunk_size=chunk, dt_softplus=True),
    {
        "x": torch.randn(1, length, heads, 32, device="cuda").half(),
        "dt": torch.randn(1, length, heads, device="cuda") - 3,
        "A": -torch.rand(heads, device="cuda") - 0.5,
        "B": torch.randn(1, length, 1, 16, device="cuda").half(),
        "C": torch.randn(1, length, 1, 16, device="cuda").half(),
        "D": torch.randn(heads, device="cuda"),
    },
    tolerance=5e-3,
)
