"""Our delta rule beside flash-linear-attention's. Theirs is within our tolerance, and ours executes
no more instructions and moves no more sectors.

Usage: python delta_peer.py [WIDTH LENGTH DTYPE GATE L2NORM], as in `128 256 bfloat16 channel true`
"""

import os
import sys
from collections import Counter

import torch
import torch.nn.functional as F
import triton

import headroom_gpu as hr

# The default is gated_delta_rule.py's case, whose kernels are then compiled only once.
width, length, dtype, gate, l2norm = sys.argv[1:] or ("32", "100", "float16", "head", "false")
ROWS, WIDTH, L2NORM = (1, int(length), 2), int(width), l2norm == "true"
RULE = "kda" if gate == "channel" else "gated_delta_rule"


def layers():
    q, k = (F.normalize(torch.randn(*ROWS, WIDTH), dim=-1) for _ in "qk")
    v, beta = torch.randn(*ROWS, WIDTH), torch.rand(ROWS)
    g = -torch.rand(*ROWS, *([WIDTH] if gate == "channel" else []))
    one_key, one_value, one_beta = (x[:, :1].expand_as(x) for x in (k, v, beta))
    yield "normal", (q, k, v, g / 8, beta)
    yield "strong decay", (q, k, v, g * 20 * (g < -0.5), beta)
    yield "one key", (one_key, one_key, v, g * 0, 1 - beta / 16)
    yield "one token", (one_key, one_key, one_value, g * 0, one_beta)
    yield "tiny norms", (q * beta[..., None] ** 8, k * beta.flip(1)[..., None] ** 8, v, g / 8, beta)


def counted(function, *arguments, **keywords):
    before = len(sim.launches)
    results, totals = function(*arguments, **keywords), Counter()
    for launch in sim.launches[before:]:
        totals.update({} if launch.trial else launch.counters)
    return results, [
        totals[name] for name in ("instructions", "global_read_sectors", "global_write_sectors")
    ]


def compare(name, op, form, layer, **state):
    """The step's tensors have a length of 1 for them, and none for us."""
    named = dict(zip(("q", "k", "v", "g", "beta"), layer, strict=True))
    options = dict(initial_state=next(iter(state.values())), use_qk_l2norm_in_kernel=L2NORM)
    (out, final), theirs = counted(
        getattr(ops, f"{form}_{RULE}"), **named, **options, output_final_state=True
    )
    if op == "delta_step":
        out, layer = out[:, 0], [x[:, 0] for x in layer]
    check = getattr(hr, f"assert_{op}")
    ratio = check(out, *layer, **state, qk_l2norm=L2NORM, final_state=final)
    (out, final), ours = counted(getattr(hr, op), *layer, **state, qk_l2norm=L2NORM)
    own = check(out, *layer, **state, qk_l2norm=L2NORM, final_state=final)
    print(
        f"{op}, {name}: ours {ours} at {own:.2f} of the tolerance, theirs {theirs} at {ratio:.2f}"
    )
    assert all(mine <= other for mine, other in zip(ours, theirs, strict=True))


# Under that Triton it inverts in truncated tf32, which one repeated key takes past the tolerance.
if triton.__version__.startswith("3.5."):
    os.environ["FLA_TRIL_PRECISION"] = "ieee"

torch.manual_seed(0)
with hr.simulate("9.0", autotune=1) as sim:
    from fla import ops

    start = torch.randn(1, 2, WIDTH, WIDTH, device="cuda")
    for name, made in layers():
        types = [torch.float32 if i == 3 else getattr(torch, dtype) for i in range(5)]
        layer = [x.contiguous().to("cuda", to) for x, to in zip(made, types, strict=True)]
        compare(name, "delta_scan", "chunk", layer, initial_state=start)
        compare(name, "delta_step", "fused_recurrent", [x[:, :1] for x in layer], state=start)
