"""flash-linear-attention's chunked gated delta rule, over a chunk and a part of one."""

import torch
import torch.nn.functional as F
from agreement import check
from fla.ops.gated_delta_rule import chunk_gated_delta_rule
from fla.ops.gated_delta_rule.naive import naive_recurrent_gated_delta_rule

torch.manual_seed(0)
rows = (1, 100, 2)
check(
    lambda **inputs: chunk_gated_delta_rule(**inputs)[0],
    lambda **inputs: naive_recurrent_gated_delta_rule(**inputs)[0],
    {
        "q": F.normalize(torch.randn(*rows, 32, device="cuda"), dim=-1).half(),
        "k": F.normalize(torch.randn(*rows, 32, device="cuda"), dim=-1).half(),
        "v": torch.randn(*rows, 32, device="cuda").half(),
        "beta": torch.rand(rows, device="cuda").half(),
        "g": F.logsigmoid(torch.randn(rows, device="cuda")) / 4,
        "initial_state": torch.randn(1, 2, 32, 32, device="cuda"),
    },
    tolerance=5e-3,
)
