"""Correct kernels pass where tensor cores' truncation is their largest error."""

import math
import random

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor


class TruncationTest(CliTest):
    def assert_close_pass(self, rows, least):
        """A ratio far below 1 would mean that the tolerance is looser than it need be."""
        self.assertEqual({row["status"] for row in rows}, {"pass"})
        self.assertGreater(max(row["error_over_tolerance"] for row in rows), least)

    def test_a_long_sum_of_like_values(self):
        case = ("op=prefill", "q_heads=1", "head_dim=32", "q_len=1", "kv_len=131072", "inputs=flat")
        self.assert_close_pass(self.rows("run", *case, "--device", "sim:8.0"), 0.5)

    def test_a_large_logit_from_many_products_of_like_sign(self):
        head_dim, tokens, logit = 512, 32, 3000
        draw = random.Random(1)
        k = [[draw.gauss(0, 1) for _ in range(head_dim)] for _ in range(tokens)]
        q = [[x * logit * head_dim**0.5 / math.hypot(*row) ** 2 for x in row] for row in k]
        tensors = {
            name: Tensor.of("F16", [tokens, 1, head_dim], [x for row in rows for x in row])
            for name, rows in {"q": q, "k": k, "v": k}.items()
        }
        tensors["cu_seqlens_q"] = tensors["cu_seqlens_k"] = Tensor.of("I32", [2], [0, tokens])
        path = self.write("case.safetensors", tensor_file.encode(tensors, {"op": "prefill"}))
        self.assert_close_pass(self.rows("replay", path, "--device", "sim:8.0,sim:9.0"), 0.1)
