"""Headroom's kernels and its tolerance for PyTorch tensors, and the capture of a model's calls."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "Headroom's operators, asserts and capture need PyTorch: pip install torch", name="torch"
    )

from headroom_gpu.ops.capturing.session import capture
from headroom_gpu.ops.delta.scan import assert_delta_scan, delta_scan
from headroom_gpu.ops.delta.step import assert_delta_step, delta_step
from headroom_gpu.ops.mamba.scan import assert_ssd_scan, ssd_scan
from headroom_gpu.ops.mamba.scan_backward import assert_ssd_backward
from headroom_gpu.ops.mamba.step import assert_ssm_step, ssm_step
from headroom_gpu.ops.softmax.batched import assert_attention, attention
from headroom_gpu.ops.softmax.batched_backward import assert_attention_backward
from headroom_gpu.ops.softmax.latent import assert_mla_decode, mla_decode
from headroom_gpu.ops.softmax.mixed import assert_paged_prefill, paged_prefill
from headroom_gpu.ops.softmax.paged import assert_decode, decode
from headroom_gpu.ops.softmax.ragged import assert_prefill, prefill
from headroom_gpu.ops.softmax.ragged_backward import assert_prefill_backward
from headroom_gpu.ops.softmax.sparse import assert_sparse_mla, sparse_mla

__all__ = [
    "assert_attention",
    "assert_attention_backward",
    "assert_decode",
    "assert_delta_scan",
    "assert_delta_step",
    "assert_mla_decode",
    "assert_paged_prefill",
    "assert_prefill",
    "assert_prefill_backward",
    "assert_sparse_mla",
    "assert_ssd_backward",
    "assert_ssd_scan",
    "assert_ssm_step",
    "attention",
    "capture",
    "decode",
    "delta_scan",
    "delta_step",
    "mla_decode",
    "paged_prefill",
    "prefill",
    "sparse_mla",
    "ssd_scan",
    "ssm_step",
]
