"""The prefill kernels beside FlashAttention's counters, and the ways in which blocks share work."""

from tests.cli import CliTest


class PrefillTest(CliTest):
    def passes(self, case, kernel="prefill_wgmma", cc="9.0"):
        where = ["--kernel", kernel, "--device", f"sim:{cc}", "--pedantic"]
        rows = self.rows("run", "op=prefill", *case.split(), *where)
        self.assertEqual({row["status"] for row in rows}, {"pass"})
        return rows

    def beside_flashattention(self, case, *where, **limits):
        [row] = self.passes(f"head_dim=128 {case}", *where)
        self.assertEqual(row["resources"]["spill_bytes"], 0)
        for counter, (theirs, limit) in limits.items():
            ratio = row["counters"][counter] / theirs
            print(f"{case}: {counter} / FlashAttention's {ratio:.3g}")
            self.assertLessEqual(ratio, limit, counter)
        return row

    def tile_of(self, case):
        where = ["--kernel", "prefill_wgmma", "--device", "sim:9.0"]
        [row] = self.rows("plan", "op=prefill", *case.split(), *where)
        return row["resources"]["tile"]

    def test_short_queries_with_long_keys(self):
        row = self.beside_flashattention(
            "q_heads=32 kv_heads=4 q_len=16 kv_len=4096",
            tensor_flops=(1.07e9, 1.1),
            global_read_sectors=(267e3, 1.5),
        )
        self.assertIn("8 heads, 8x4 splits", row["resources"]["tile"])  # 128 blocks

    def test_softcap(self):
        self.beside_flashattention("q_heads=2 q_len=2048 softcap=30", instructions=(2.05e6, 1.3))

    def test_no_mask(self):
        case = "q_heads=2 q_len=2048 causal=false"
        self.beside_flashattention(case, global_read_sectors=(558e3, 1.1))

    def test_portable(self):
        case = "q_heads=2 q_len=2048"
        self.beside_flashattention(case, "prefill_mma", "8.0", instructions=(2.22e6, 1.05))

    def test_tiles_follow_the_mask_and_the_length(self):
        for case, tile in {
            "q_len=2048": "128x128",
            "q_len=8192": "128x176",
            "q_len=8192 window=512": "128x128",
            "q_len=8192 kv_len=128 causal=false": "128x128",
            "q_len=2048 causal=false": "128x176",
            "q_len=1280 causal=false": "128x128",
        }.items():
            with self.subTest(case):
                self.assertIn(tile, self.tile_of(f"head_dim=128 {case}"))

    def test_work_that_is_not_shared(self):
        for case in (
            "q_heads=8 kv_heads=1 q_len=1024",  # packing would save no tile
            "q_heads=132 q_len=16 kv_len=8192",  # the card is full
            "batch=4 ragged=true q_len=1024 causal=false",  # the work is not equal
            "q_heads=44 q_len=300 causal=false",  # idle blocks would cost a round
        ):
            with self.subTest(case):
                self.assertRegex(self.tile_of(case), "warps$")

    def test_shared_work(self):
        for case, sharing in {
            "q_heads=14 kv_heads=2 q_len=5 kv_len=1300 alibi=true sinks=true": "7 heads, 11x1",
            "q_heads=71 kv_heads=1 q_len=3 kv_len=70 inputs=edges": "71 heads",
            "q_heads=3 kv_heads=1 batch=5 ragged=true q_len=50 kv_len=900 window=600": "1x4",
            "q_heads=45 q_len=1 kv_len=640 head_dim=8 inputs=sweep": "1x2",
            "q_heads=1 q_len=300 kv_len=0,130 causal=false": "pairs",  # one block has no rows
            "q_heads=1 q_len=384 causal=false inputs=sweep": "16 warps, pairs",
            "q_heads=70 q_len=130 kv_len=9 causal=false head_dim=8": "pairs",  # two rounds
        }.items():
            with self.subTest(case):
                self.assertIn(sharing, self.passes(case)[0]["resources"]["tile"])
