"""Python functions as the kernels of `headroom run --plugin`. See docs/python-plugins.md."""

from headroom_gpu.plugins.marking import Prepared, Unsupported, kernel

__all__ = ["Prepared", "Unsupported", "kernel"]
