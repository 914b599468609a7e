"""prefill_backward from the command line: shards, large cases on a GPU, and replay files."""

import math
import random

from tests import tensor_file
from tests.standin.gpu import BRIEFLY, GpuTest
from tests.tensor_file import Tensor

CASE = ("op=prefill_backward", "head_dim=32", "q_len=40")
SAMPLED = ("q_heads=12", "kv_heads=6", "--reference-flops", "1e5")
ON_8_0 = ("--device", "sim:8.0")


class BackwardTest(GpuTest):
    def test_replicated_kv_heads_sum_to_the_unsharded_gradients(self):
        shards = ("q_heads=8", "kv_heads=1,2", "tp=1,2,4,8", "kv_len=9", "sinks=true")
        rows = self.rows("run", *CASE, *shards, *ON_8_0, "--strict")
        self.assertEqual([row["status"] for row in rows], ["pass"] * 8)

    def test_a_large_case_is_timed_and_passes_on_a_sample_and_a_witness(self):
        rows = self.by_kernel(*CASE, *SAMPLED, "deterministic=true", *BRIEFLY)
        self.assertEqual(rows.keys(), {"cublas", "prefill_backward_mma"})
        for row in rows.values():
            self.assertLess(row["judged_share"], 0.5)
            self.assertGreater(row["time_us"], 0)

    def test_a_wrong_witness_confirms_nothing(self):
        self.configure(faults="wrong_gemm")
        rows = self.by_kernel(*CASE, *SAMPLED, "--timing", "off", exits=1)
        self.assertEqual(rows["cublas"]["status"], "wrong")
        self.assertEqual(rows["prefill_backward_mma"]["status"], "unchecked")

    def replayed(self, tensors, *options, exits=0):
        content = tensor_file.encode(tensors, {"op": "prefill_backward"})
        path = self.write("case.safetensors", content)
        return self.json("replay", path, *ON_8_0, *options, exits=exits)["files"][0]["expected"]

    def test_a_file_needs_no_forward_results_and_its_own_gradients_are_judged(self):
        dice = random.Random(0)
        ends = Tensor.of("I32", [2], [0, 20])
        inputs = {
            name: Tensor.of("F16", [20, 2, 16], [dice.gauss(0, 1) for _ in range(640)])
            for name in ("q", "k", "v", "dout")
        } | {"cu_seqlens_q": ends, "cu_seqlens_k": ends}
        self.assertIsNone(self.replayed(inputs, "--out", "out.safetensors"))
        gradients = tensor_file.read(self.folder / "out.safetensors")
        self.assertEqual(self.replayed(inputs | gradients)["status"], "pass")
        verdict = self.replayed(inputs | {"dv": gradients["dk"]}, exits=1)
        self.assertRegex(verdict["reason"], r"own dv: .* key \d+, head")

    def test_a_files_forward_results_are_judged_too(self):
        """The first query sees no key. The second sees one, with a logit of 0."""
        values = {"q": [0] * 16, "k": [1] * 8, "v": [2] * 8, "dout": [1] * 16}
        inputs = {name: Tensor.of("F16", [len(x) // 8, 1, 8], x) for name, x in values.items()}
        inputs["cu_seqlens_q"] = Tensor.of("I32", [2], [0, 2])
        inputs["cu_seqlens_k"] = Tensor.of("I32", [2], [0, 1])
        for unseen in (-math.inf, math.inf):
            right = {
                "lse": Tensor.of("F32", [2, 1], [unseen, 0]),
                "out": Tensor.of("F16", [2, 1, 8], [0] * 8 + [2] * 8),
            }
            self.assertEqual(self.replayed(inputs | right)["status"], "pass")
        halved = {
            "lse": Tensor.of("F32", [2, 1], [-math.inf, math.log(2)]),
            "dv": Tensor.of("F16", [1, 1, 8], [0.5] * 8),
        }
        self.assertRegex(self.replayed(inputs | halved, exits=1)["reason"], "own lse: .* query 1")
        stale = {"out": Tensor.of("F16", [2, 1, 8], [0] * 16)}
        self.assertIn("own out:", self.replayed(inputs | stale, exits=1)["reason"])

    def test_a_wide_files_forward_results_come_from_its_inputs_as_stored(self):
        """Its one key has weight 1, but rounding q to bf16 moves the logit by 0.3."""
        ends = Tensor.of("I32", [2], [0, 1])
        values = {"q": 100.2, "k": 0.5, "v": 1, "dout": 1, "dv": 1}
        tensors = {name: Tensor.of("F32", [1, 1, 8], [x] * 8) for name, x in values.items()}
        tensors |= {"cu_seqlens_q": ends, "cu_seqlens_k": ends}
        self.assertEqual(self.replayed(tensors, "--cast", "bf16")["status"], "pass")
