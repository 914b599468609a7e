"""On a GPU, a case that is too large for float64 has every row checked against something."""

import shlex
import shutil
import subprocess

from tests import tensor_file
from tests.cli import ROOT
from tests.standin.gpu import BRIEFLY, TINY, GpuTest
from tests.tensor_file import Tensor

PLUGIN = ("--plugin", ROOT / "tests/witness/plugin.so")
SAMPLED = ("--reference-flops", "1000")
CASE = ("op=prefill", "q_heads=16", "head_dim=32", "q_len=40", "--timing", "off")
NO_CUBLAS = "libcublas.so.13"


class WitnessTest(GpuTest):
    def only_row(self, kernel, *options, exits):
        (row,) = self.rows("run", *CASE, *PLUGIN, "--kernel", kernel, *options, exits=exits)
        return row

    def test_a_zeroed_head_fails_whatever_is_selected_and_so_does_its_reproducer(self):
        for kernels in ("zeroes", "zeroes,cublas", "zeroes,prefill_mma,right"):
            rows = self.by_kernel(*CASE, *PLUGIN, *SAMPLED, "--kernel", kernels, exits=1)
            self.assertEqual(rows["zeroes"]["status"], "wrong")
            self.assertRegex(rows["zeroes"]["reason"], "actual 0 at .* head 5;")
        again = shlex.split(rows["zeroes"]["reproducer"])[1:]
        self.assertLess(self.rows(*again, exits=1)[0]["judged_share"], 0.5)

    def test_past_four_gflop_with_the_default_options(self):
        large = ("op=prefill", "q_heads=16", "head_dim=128", "q_len=1024")
        self.configure(multiprocessors=16)
        (row,) = self.rows("run", *large, *PLUGIN, "--kernel", "zeroes", exits=1)
        self.assertRegex(row["reason"], "head 5;")
        self.assertLess(row["judged_share"], 0.05)

    def test_right_kernels_of_every_op_pass_on_a_sample(self):
        suite = self.write(
            "suite.yaml",
            """sweeps:
              - {op: prefill, q_heads: 16, kv_heads: 8, head_dim: 32, q_len: 70, tp: [1, 2]}
              - {op: decode, batch: 16, q_heads: 2, head_dim: 32, kv_len: 40, ragged: true}
              - {op: mla_decode, batch: 8, kv_len: 20}
              - {op: [ssd_scan, ssm_step], heads: 12, head_dim: 16, state_dim: 16, seq_len: 150}
              - {op: ssd_backward, heads: 12, head_dim: 16, state_dim: 16, seq_len: 70}
            """,
        )
        rows = self.rows("run", suite, "--reference-flops", "1e4", "--timing", "off")
        self.assertEqual([row["status"] for row in rows], ["pass"] * 14)
        for row in rows:
            self.assertLess(row["judged_share"], 1, row["name"])

    def test_a_small_case_is_judged_whole(self):
        self.assertEqual(self.only_row("right", exits=0)["judged_share"], 1)
        self.assertEqual(self.rows("run", *TINY, "--device", "sim:8.0")[0]["judged_share"], 1)

    def test_the_baseline_is_compared_with_a_kernel_too(self):
        self.assertLess(self.only_row("cublas", *SAMPLED, exits=0)["judged_share"], 0.5)
        self.assertRegex(
            "\n".join(self.logged("run", *CASE, *SAMPLED, "--kernel", "cublas")),
            "launched prefill",
        )

    def test_without_cublas_a_plugin_is_compared_with_our_kernel(self):
        self.hide(NO_CUBLAS)
        self.only_row("right", *SAMPLED, exits=0)
        self.only_row("zeroes", *SAMPLED, exits=1)

    def test_with_no_witness_float64_takes_all_that_it_can_afford_and_else_gives_no_verdict(self):
        self.hide(NO_CUBLAS)
        (row,) = self.rows("run", *CASE, *SAMPLED, exits=3)
        self.assertEqual(row["status"], "unchecked")
        self.assertRegex(row["reason"], r"\d+% of its rows are too many for float64.*no cuBLAS")
        (row,) = self.rows("run", *CASE, "--reference-flops", "1e7")
        self.assertEqual(row["judged_share"], 1)

    def test_a_witness_that_fails_or_is_wrong_is_named_and_the_kernel_is_not_blamed(self):
        self.configure(faults="wrong_gemm")
        self.assertIn("differ from cublas's", self.only_row("right", *SAMPLED, exits=3)["reason"])
        self.configure(faults="", fail="cublasGemmStridedBatchedEx:13:2")
        reason = self.only_row("right", *SAMPLED, exits=3)["reason"]
        self.assertIn("cublas, which it is compared with, failed", reason)

    def test_a_named_witness_takes_the_place_of_a_wrong_cublas(self):
        self.configure(faults="wrong_gemm")
        named = (*SAMPLED, "--witness", "prefill_mma")
        self.assertIn(
            "--witness prefill_mma", self.only_row("right", *named, exits=0)["reproducer"]
        )
        self.only_row("zeroes", *named, exits=1)
        self.only_row("prefill_mma", *named, exits=3)
        self.assertIn("--witness", self.headroom("run", *CASE, "--witness", "x", exits=2).stderr)

    def test_a_wrong_kernel_does_not_confirm_a_file_with_the_same_fault(self):
        shape, ends = [40, 16, 32], Tensor.of("I32", [2], [0, 40])
        ones = Tensor.of("F16", shape, [1] * (40 * 16 * 32))
        out = Tensor.of("F16", shape, [i // 32 % 16 != 5 for i in range(40 * 16 * 32)])
        tensors = dict(q=ones, k=ones, v=ones, out=out, cu_seqlens_q=ends, cu_seqlens_k=ends)
        path = self.write("case.safetensors", tensor_file.encode(tensors, {"op": "prefill"}))
        done = self.json("replay", path, *PLUGIN, *SAMPLED, "--kernel", "zeroes", exits=1)
        self.assertNotEqual(done["files"][0]["expected"]["status"], "pass")

    def test_a_witness_that_ends_the_worker_costs_only_the_verdict(self):
        self.hide(NO_CUBLAS)
        rows = self.by_kernel(*CASE, *PLUGIN, *SAMPLED, "--kernel", "prefill_mma", exits=3)
        self.assertEqual(
            rows["prefill_mma"]["reason"], "exits, which it is compared with, did not finish"
        )

    def test_a_new_worker_runs_the_witness_again(self):
        rows = self.by_kernel(*CASE, *PLUGIN, *SAMPLED, exits=1)
        self.assertEqual(
            {name: row["status"] for name, row in rows.items()},
            {"cublas": "pass", "exits": "fault", "prefill_mma": "pass"}
            | {"right": "pass", "zeroes": "wrong"},
        )

    def test_a_plugins_op_needs_a_baseline_of_its_own(self):
        shutil.copytree(ROOT / "kernels/api", self.folder / "headroom")
        shutil.copytree(ROOT / "examples/rmsnorm_plugin", self.folder, dirs_exist_ok=True)
        command = "cc -shared -fPIC -I. plugin.c -o rmsnorm.so -lm"
        subprocess.run(command.split(), cwd=self.folder, check=True)
        case = ("op=rmsnorm", "tokens=600", "--plugin", "rmsnorm.so", "--timing", "off")
        (row,) = self.rows("run", *case, *SAMPLED, exits=3)
        self.assertIn("rmsnorm has no independent kernel", row["reason"])

    def test_cublas_is_loaded_before_the_first_case_starts(self):
        calls = self.logged("run", *TINY, *BRIEFLY)
        first_upload = next(i for i, call in enumerate(calls) if call.startswith("cuMemcpyHtoD"))
        self.assertLess(calls.index("cublasGemmStridedBatchedEx"), first_upload)
