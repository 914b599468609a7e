"""Checks CUDA and Triton kernels on every architecture, with no GPU. See docs/python.md."""

import importlib.util
from typing import TYPE_CHECKING

# pytest imports this package in every session, and PyTorch takes seconds to import. So a name's
# module is loaded when the name is first used.
_MODULES = {
    "Error": "errors",
    "Fault": "errors",
    "Unchecked": "errors",
    "Card": "device",
    "Kernel": "device",
    "Launch": "device",
    "Prepared": "plugins",
    "Unsupported": "plugins",
    "kernel": "plugins",
    "Simulation": "simulation",
    "simulate": "simulation",
    "assert_attention": "ops",
    "assert_attention_backward": "ops",
    "assert_decode": "ops",
    "assert_delta_scan": "ops",
    "assert_delta_step": "ops",
    "assert_mla_decode": "ops",
    "assert_paged_prefill": "ops",
    "assert_prefill": "ops",
    "assert_prefill_backward": "ops",
    "assert_sparse_mla": "ops",
    "assert_ssd_backward": "ops",
    "assert_ssd_scan": "ops",
    "assert_ssm_step": "ops",
    "attention": "ops",
    "capture": "ops",
    "decode": "ops",
    "delta_scan": "ops",
    "delta_step": "ops",
    "mla_decode": "ops",
    "paged_prefill": "ops",
    "prefill": "ops",
    "sparse_mla": "ops",
    "ssd_scan": "ops",
    "ssm_step": "ops",
}

if TYPE_CHECKING:
    from headroom_gpu.device import Card as Card
    from headroom_gpu.device import Kernel as Kernel
    from headroom_gpu.device import Launch as Launch
    from headroom_gpu.errors import Error as Error
    from headroom_gpu.errors import Fault as Fault
    from headroom_gpu.errors import Unchecked as Unchecked
    from headroom_gpu.ops import assert_attention as assert_attention
    from headroom_gpu.ops import assert_attention_backward as assert_attention_backward
    from headroom_gpu.ops import assert_decode as assert_decode
    from headroom_gpu.ops import assert_delta_scan as assert_delta_scan
    from headroom_gpu.ops import assert_delta_step as assert_delta_step
    from headroom_gpu.ops import assert_mla_decode as assert_mla_decode
    from headroom_gpu.ops import assert_paged_prefill as assert_paged_prefill
    from headroom_gpu.ops import assert_prefill as assert_prefill
    from headroom_gpu.ops import assert_prefill_backward as assert_prefill_backward
    from headroom_gpu.ops import assert_sparse_mla as assert_sparse_mla
    from headroom_gpu.ops import assert_ssd_backward as assert_ssd_backward
    from headroom_gpu.ops import assert_ssd_scan as assert_ssd_scan
    from headroom_gpu.ops import assert_ssm_step as assert_ssm_step
    from headroom_gpu.ops import attention as attention
    from headroom_gpu.ops import capture as capture
    from headroom_gpu.ops import decode as decode
    from headroom_gpu.ops import delta_scan as delta_scan
    from headroom_gpu.ops import delta_step as delta_step
    from headroom_gpu.ops import mla_decode as mla_decode
    from headroom_gpu.ops import paged_prefill as paged_prefill
    from headroom_gpu.ops import prefill as prefill
    from headroom_gpu.ops import sparse_mla as sparse_mla
    from headroom_gpu.ops import ssd_scan as ssd_scan
    from headroom_gpu.ops import ssm_step as ssm_step
    from headroom_gpu.plugins import Prepared as Prepared
    from headroom_gpu.plugins import Unsupported as Unsupported
    from headroom_gpu.plugins import kernel as kernel
    from headroom_gpu.simulation import Simulation as Simulation
    from headroom_gpu.simulation import simulate as simulate
else:  # hidden from type checkers, which would take any name for valid

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        # help() and its like get every name that is listed, and the operators need PyTorch.
        missing = None if importlib.util.find_spec("torch") else "ops"
        return sorted({*globals(), *(name for name in _MODULES if _MODULES[name] != missing)})
