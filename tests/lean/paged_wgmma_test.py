"""paged_wgmma beside our dense prefill and our decode, and the paths that only some sizes reach."""

from tests.cli import CliTest


class PagedWgmmaTest(CliTest):
    def passes(self, case, op="paged_prefill", kernel="paged_wgmma"):
        where = ["--kernel", kernel, "--device", "sim:9.0", "--pedantic"]
        rows = self.rows("run", f"op={op}", *case.split(), *where)
        self.assertEqual({row["status"] for row in rows}, {"pass"})
        return rows

    def counters(self, *what):
        [row] = self.passes(*what)
        self.assertEqual(row["resources"]["spill_bytes"], 0)
        return row["counters"]

    def beside(self, ours, theirs, **limits):
        self.assertEqual(ours["shared_bank_conflicts"], 0)
        for counter, limit in limits.items():
            ratio = ours[counter] / theirs[counter]
            print(f"{self.id().split('.')[-1]}: {counter} {ratio:.3g}")
            self.assertLessEqual(ratio, limit, counter)

    def test_a_long_chunk_beside_dense_prefill(self):
        case = "q_heads=1 q_len=2048 head_dim=128"
        self.beside(
            self.counters(f"{case} splits=1"),
            self.counters(case, "prefill", "prefill_wgmma"),
            tensor_flops=1,
            global_read_sectors=1.02,
            instructions=1.2,
        )

    def test_single_tokens_beside_decode(self):
        case = "q_heads=8 kv_heads=1 q_len=1 kv_len=4096 head_dim=128 splits=1"
        for cache in ("f16", "e4m3"):
            self.beside(
                self.counters(f"{case} kv_dtype={cache}"),
                self.counters(f"{case} kv_dtype={cache}", "decode", "decode_mma"),
                global_read_sectors=1.02,
            )

    def test_work_follows_the_real_lengths(self):
        """With the longest sequence's tiles for each, the 160 would outnumber the multiprocessors,
        and need a counter in the workspace."""
        case = "op=paged_prefill q_heads=1 batch=20 ragged=true,false q_len=1024 splits=1"
        rows = self.rows("plan", *case.split(), "--kernel", "paged_wgmma", "--device", "sim:9.0")
        workspace = {row["case"]["ragged"]: row["resources"]["workspace_bytes"] for row in rows}
        self.assertEqual(workspace, {True: None, False: 4})

    def test_a_window_or_a_chunk_skips_what_lies_behind_it(self):
        for mask in ("window=64", "chunk=64"):
            counters = self.counters(f"q_heads=1 kv_len=4096 {mask}")
            self.assertLessEqual(counters["tensor_flops"], 4 * 64 * 128 * 256)

    def test_corners(self):
        for case in (
            "q_heads=1 batch=1100 ragged=true q_len=2 kv_len=3 head_dim=8",  # a search of 3 steps
            "q_heads=71 kv_heads=1 q_len=4 tree=true inputs=edges",  # tiles cut through a token
            "q_heads=1 q_len=9 kv_len=1300 window=900 page_size=8,48,256 splits=1",  # two loaders
            "q_heads=1 q_len=9 head_dim=40,136,256 kv_dtype=e4m3 dtype=bf16",
            "q_heads=2 q_len=0,3 kv_len=3 causal=false splits=9 layout=padded",
        ):
            with self.subTest(case):
                self.passes(case)
