"""paged_mma beside our decode, its work on mixed batches, and the paths that few sizes reach."""

from tests.cli import CliTest


class PagedMmaTest(CliTest):
    def passes(self, case, op="paged_prefill"):
        [row] = self.rows("run", f"op={op}", *case.split(), "--device", "sim:8.0", "--pedantic")
        self.assertEqual(row["status"], "pass")
        return row

    def test_a_long_chunk_wastes_little(self):
        row = self.passes("q_heads=1 q_len=1024 head_dim=128 splits=1")
        self.assertLessEqual(row["counters"]["tensor_flops"], 1.2 * row["flops"])
        self.assertEqual(row["counters"]["shared_bank_conflicts"], 0)
        self.assertEqual(row["resources"]["spill_bytes"], 0)

    def test_single_tokens_beside_decode(self):
        case = "q_heads=8 kv_heads=1 q_len=1 kv_len=4096 head_dim=128 splits=2"
        ours, theirs = (self.passes(case, op)["counters"] for op in ("paged_prefill", "decode"))
        for counter in ("instructions", "tensor_flops", "global_read_sectors"):
            self.assertLessEqual(ours[counter], 1.05 * theirs[counter], counter)

    def test_work_follows_the_real_lengths(self):
        row = self.passes("q_heads=16 kv_heads=1 batch=9 ragged=true q_len=24 kv_len=600 splits=1")
        self.assertLessEqual(row["counters"]["tensor_flops"], 1.3 * row["flops"])

    def test_a_window_or_a_chunk_skips_what_lies_behind_it(self):
        for mask in ("window=64", "chunk=64"):
            counters = self.passes(f"q_heads=1 kv_len=4096 {mask}")["counters"]
            self.assertLessEqual(counters["tensor_flops"], 4 * 64 * 128 * 192)

    def test_tiles_that_cut_through_a_token(self):
        self.passes("q_heads=71 kv_heads=1 q_len=4 kv_len=9 tree=true inputs=edges")
