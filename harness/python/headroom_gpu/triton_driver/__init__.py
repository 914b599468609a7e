"""Runs Triton's kernels on the simulated device. Importing this imports Triton."""

from .activation import activate

__all__ = ["activate"]
