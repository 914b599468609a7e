"""Plugins that were written and compiled for release 0.1.0 keep working."""

import itertools
import json
import shutil
import subprocess

from tests.cli import ROOT
from tests.standin.gpu import BRIEFLY, GpuTest

RELEASED = ROOT / "tests/released"
HEADERS = {"released": RELEASED / "headroom", "current": ROOT / "kernels/api"}
SMALL = ("op=prefill", "q_len=5", "kv_len=9", "q_heads=2")

# In place of what Triton compiles: a kernel with the same parameters, which traps unless the second
# and third dimensions of its grid are the heads and the sequences. It computes nothing.
TRITON_PARAMETERS = ["u64"] * 7 + ["u32"] * 3 + ["f32", "u64"]
TRITON_PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry attention(PARAMETERS) {
  .reg .pred %p;
  .reg .u32 %r<2>;
  ld.param.u32 %r0, [p7];
  mov.u32 %r1, %nctaid.y;
  setp.ne.u32 %p, %r0, %r1;
  mov.u32 %r1, %nctaid.z;
  setp.ne.or.u32 %p, %r1, 3, %p;
  @%p trap;
  ret;
}
""".replace("PARAMETERS", ", ".join(f".param .{t} p{i}" for i, t in enumerate(TRITON_PARAMETERS)))
TRITON_OUTPUT = f"""
const char attention_ptx[] = {json.dumps(TRITON_PTX)};
const int attention_dim = 64, attention_rows = 64, attention_threads = 128,
    attention_shared_bytes = 4096, attention_parameters = {len(TRITON_PARAMETERS)};
"""


class ReleasedPluginTest(GpuTest):
    def build(self, example, headers, *sources, old="", new=""):
        """Compiles a released example, with `old` replaced, and returns the options to load it."""
        shutil.rmtree(self.folder / "headroom", ignore_errors=True)
        shutil.copytree(HEADERS[headers], self.folder / "headroom")
        for path in (RELEASED / "examples" / example).iterdir():
            self.write(path.name, path.read_text().replace(old, new))
        command = "cc -Wall -Wextra -Werror -shared -fPIC -I. -o plugin.so plugin.c"
        subprocess.run([*command.split(), *sources, "-lm"], cwd=self.folder, check=True)
        return "--plugin", "plugin.so"

    def test_the_rmsnorm_example_passes_on_the_simulator_and_on_a_card(self):
        for headers in HEADERS:
            with self.subTest(headers):
                plugin = self.build("rmsnorm_plugin", headers)
                cases = ("op=rmsnorm", "head_dim=100,256", "layout=packed,padded", "tokens=3")
                rows = self.rows("run", *cases, *plugin, "--device", "sim:8.0,gpu:0", *BRIEFLY)
                self.assertEqual(
                    [(row["kernel"], row["status"]) for row in rows], [("rmsnorm_warp", "pass")] * 8
                )
                self.assertEqual(sum(row["time_us"] is not None for row in rows), 4)

    def test_its_reference_and_its_refusals_are_heeded(self):
        plugin = self.build("rmsnorm_plugin", "released", old="%i, 16;", new="%i, 8;")
        cases = ("op=rmsnorm", "dtype=f16,bf16", "--device", "sim:8.0")
        wrong, refused = self.rows("run", *cases, *plugin, exits=1)
        self.assertEqual(wrong["status"], "wrong")
        self.assertEqual((refused["status"], refused["reason"]), ("unsupported", "it has only f16"))

    def test_too_many_launches_are_refused_by_name(self):
        line = "  hr_launch *launch = hr_plan_add("
        for headers, count in itertools.product(HEADERS, (5, 9, 300, 10000)):
            with self.subTest(headers=headers, count=count):
                more = f"""for (volatile int i = 1; i < {count}; i++)
                             hr_plan_add(launches, &image, "rmsnorm", 1, 32, 0);\n"""
                plugin = self.build("rmsnorm_plugin", headers, old=line, new=more + line)
                for command in ("run", "plan"):
                    (row,) = self.rows(
                        command, "op=rmsnorm", *plugin, "--device", "sim:8.0", exits=3
                    )
                    self.assertEqual((row["kernel"], row["status"]), ("rmsnorm_warp", "unchecked"))
                    counted = "over 4096" if count > 4096 and headers == "released" else count
                    self.assertIn(f"its plan has {counted} launches; the limit is 4", row["reason"])

    def test_a_kernel_smaller_than_any_released_is_refused(self):
        plugin = self.build("rmsnorm_plugin", "released", old="sizeof(hr_kernel)", new="64")
        done = self.headroom("run", "op=rmsnorm", *plugin, exits=2)
        self.assertIn("a kernel's size", done.stderr)

    def test_the_cuda_example_passes(self):
        plugin = ("--plugin", RELEASED / "cuda_plugin.so", "--kernel", "plain_attention")
        options = ("dtype=f16,bf16", "window=4", "softcap=5", "alibi=true", "sinks=true")
        rows = self.rows("run", *SMALL, *options, *plugin, "--device", "sim:8.0")
        self.assertEqual([row["status"] for row in rows], ["pass"] * 2)

    def test_the_triton_example_reads_its_problem_and_limits_and_is_launched(self):
        self.write("attention.c", TRITON_OUTPUT)
        for headers in HEADERS:
            with self.subTest(headers):
                plugin = self.build("triton_plugin", headers, "attention.c")
                run = ("run", *SMALL, "batch=3", *plugin, "--kernel", "triton_attention")
                (row,) = self.rows(*run, "--device", "sim:8.0", exits=1)
                self.assertEqual((row["status"], row["resources"]["shared_bytes"]), ("wrong", 4096))
                (row,) = self.rows(*run, "--device", "sim:7.5", exits=None)
                self.assertEqual(row["reason"], "it needs cp.async")
                (row,) = self.rows(*run, "window=4", "--device", "sim:8.0", exits=None)
                self.assertEqual(row["reason"], "it has no window, softcap, sinks or ALiBi")
