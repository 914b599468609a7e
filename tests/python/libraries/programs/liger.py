"""Liger's RMSNorm and cross entropy, on rows that are no power of two long."""

import torch
import torch.nn.functional as F
from agreement import check
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from liger_kernel.ops.rms_norm import LigerRMSNormFunction

torch.manual_seed(0)
check(
    lambda x, weight: LigerRMSNormFunction.apply(x, weight, 1e-6),
    lambda x, weight: F.rms_norm(x, (300,), weight, 1e-6),
    {
        "x": torch.randn(3, 7, 300, device="cuda", dtype=torch.bfloat16),
        "weight": torch.randn(300, device="cuda", dtype=torch.bfloat16),
    },
    tolerance=1e-2,
)

target = torch.randint(1000, (9,), device="cuda")
target[4] = -100
check(
    lambda logits: LigerCrossEntropyFunction.apply(logits * 1, target, None)[0],
    lambda logits: F.cross_entropy(logits, target),
    {"logits": torch.randn(9, 1000, device="cuda")},
    tolerance=1e-5,
)
