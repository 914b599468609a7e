"""Runs Triton's kernels on the simulated device. Importing this imports Triton."""

import triton

if [int(part) for part in triton.__version__.split(".")[:2]] < [3, 5]:
    raise ImportError(f"headroom_gpu needs Triton 3.5 or later, and this is {triton.__version__}")

from .activation import activate

__all__ = ["activate"]
