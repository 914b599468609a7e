"""The MLA kernels beside FlashMLA's counters, and the ways in which blocks share a batch."""

from tests.cli import CliTest


class MlaTest(CliTest):
    def passes(self, case):
        where = ["--kernel", "mla_wgmma", "--device", "sim:9.0", "--pedantic"]
        rows = self.rows("run", "op=mla_decode", *case.split(), *where)
        self.assertEqual({row["status"] for row in rows}, {"pass"})
        return rows

    def beside_flashmla(self, case, **limits):
        [row] = self.passes(case)
        self.assertEqual(row["resources"]["spill_bytes"], 0)
        for counter, (theirs, limit) in limits.items():
            ratio = row["counters"][counter] / theirs
            print(f"{case}: {counter} / FlashMLA's {ratio:.3g}")
            self.assertLessEqual(ratio, limit, counter)

    def test_a_ragged_batch(self):
        self.beside_flashmla(
            "q_heads=16 kv_len=4096 batch=128 ragged=true",
            instructions=(17.2e6, 1.1),
            global_write_sectors=(282e3, 1.5),
        )

    def test_many_heads(self):
        self.beside_flashmla("q_heads=128 kv_len=1024 batch=66", instructions=(9.13e6, 1))

    def test_sequences_that_nearly_fill_the_device_are_not_cut(self):
        [row] = self.passes("q_heads=1 kv_len=193 batch=128")
        self.assertIn("shares", row["resources"]["tile"])
        self.assertLess(row["counters"]["global_write_sectors"] * 32, 1.1 * 128 * 512 * 2)

    def test_shares(self):
        for case in (
            "batch=200 kv_len=3 q_heads=1 ragged=true",  # many sequences in a share
            "batch=41 kv_len=200 q_heads=2 ragged=true sinks=true",  # cut ones among whole ones
            "kv_len=2000 q_heads=32 inputs=sweep",  # more pieces than the merge loads at once
            "batch=2 kv_len=500 q_heads=33 q_len=3 window=200 page_size=8 inputs=edges",
        ):
            with self.subTest(case):
                self.assertIn("shares", self.passes(case)[0]["resources"]["tile"])
