"""Each op's tensors, axes and layouts reach a function."""

import subprocess

from plugin_command import ON_8_0, ROOT, SAMPLES, Run

FORMULAS = ("--plugin", SAMPLES / "formulas.py")

SUITE = """
sweeps:
  - op: [prefill, decode]
    head_dim: 16
    kv_heads: 2
    q_len: 3
    kv_len: 20
    each:
      - {layout: [padded, head_major, fused, spread_far], batch: 2}
      - {batch: 5, ragged: true, window: 4, softcap: 3, alibi: true, sinks: true, dtype: bf16}
      - {tp: 2}
  - {op: prefill, q_len: 0}
  - op: prefill_backward
    head_dim: 16
    kv_heads: 1
    q_len: 5
    each: [{layout: padded, window: 4, softcap: 3, sinks: true}, {tp: 2, deterministic: true}]
  - {op: decode, q_heads: 2, kv_len: 40, kv_dtype: [e4m3, e5m2]}
  - {op: decode, q_heads: 2, kv_len: 40, pool_pages: 2097153}
  - {op: mla_decode, q_heads: 2, kv_len: 9, pool_pages: 116510}
  - op: paged_prefill  # options that exclude one another: each tensor is None in the others' cases
    q_heads: 2
    q_len: 1
    kv_len: 20
    each: [{tree: true}, {alibi: true}, {window: 4}]
  - op: [ssd_scan, ssm_step]
    heads: 2
    head_dim: 8
    state_dim: 8
    seq_len: 3
    batch: 2
    each:
      - {z: true, initial_state: true, tp: 2}
      - {d_skip: false, dt_bias: false, dt_softplus: false, layout: spread}
"""

RMSNORM = """
import headroom_gpu as hr

@hr.kernel(op="rmsnorm")
def mine(x, weight, epsilon):
    return (x * (x.float().square().mean(1, True) + epsilon).rsqrt() * weight).to(x.dtype)
"""


def test_every_op_and_layout_and_a_c_plugins_op(tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE + "  - {op: rmsnorm}")
    (tmp_path / "rmsnorm.py").write_text(RMSNORM)
    (tmp_path / "headroom").symlink_to(ROOT / "kernels/api")
    source = ROOT / "examples/rmsnorm_plugin/plugin.c"
    build = [
        "cc",
        "-shared",
        "-fPIC",
        "-I.",
        f"-Wa,-I{source.parent}",
        source,
        "-o",
        "rmsnorm.so",
        "-lm",
    ]
    subprocess.run(build, cwd=tmp_path, check=True)
    plugins = (*FORMULAS, "--plugin", "rmsnorm.py", "--plugin", "rmsnorm.so")
    chosen = ("--kernel", "formula,mine,rmsnorm_warp", "-j", "1")
    run = Run(tmp_path, "run", "suite.yaml", *plugins, *chosen, *ON_8_0, exits=0)
    assert [row["status"] for row in run.rows] == ["pass"] * 28
    assert (
        run["mine"]["counters"]["instructions"]
        == 0
        < run["rmsnorm_warp"]["counters"]["instructions"]
    )


UNSTEADY = """
import sys
sys.path.insert(0, {samples!r})
from formulas import prefill_backward

import headroom_gpu as hr

@hr.kernel(op="prefill_backward")
def unsteady(**case):
    dq, dk, dv = prefill_backward(**case)
    with open("calls.txt", "a") as log:
        dv[0, 0, 0] *= 1 + (log.tell() % 4 >= 2) * 2**-10
        log.write(".")
    return dq, dk, dv
"""


def test_a_last_bit_that_varies_fails_only_a_deterministic_case(tmp_path):
    (tmp_path / "unsteady.py").write_text(UNSTEADY.format(samples=str(SAMPLES)))
    case = ("op=prefill_backward", "q_heads=1", "q_len=5", "deterministic=false,true")
    chosen = ("--plugin", "unsteady.py", "--kernel", "unsteady", "--schedules", "2", "-j", "1")
    loose, strict = Run(tmp_path, "run", *case, *chosen, *ON_8_0, exits=1).rows
    assert (loose["status"], strict["status"]) == ("pass", "wrong")
    assert "its bits differ from the first run's" in strict["reason"]
