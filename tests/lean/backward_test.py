"""The kernels of attention's backward pass: their counters, their plans, and their bits."""

from tests.cli import CliTest

# FlashAttention 2.8.3's three kernels for whole tiles, on one causal head of 2,048 by 128.
FLASH_ATTENTION_INSTRUCTIONS = 2_566_144


def waste(row):
    return row["counters"]["shared_bank_conflicts"], row["resources"]["spill_bytes"]


class BackwardTest(CliTest):
    def passes(self, devices, case):
        where = ("--device", devices, "--pedantic")
        rows = self.rows("run", "op=prefill_backward", *case.split(), *where)
        self.assertEqual({row["status"] for row in rows}, {"pass"})
        return rows

    def plans(self, devices, case, exits=0):
        where = ("--device", devices)
        return self.rows("plan", "op=prefill_backward", *case.split(), *where, exits=exits)

    def causal_counters(self, kernel, device):
        [row] = self.passes(device, f"q_heads=1 q_len=2048 head_dim=128 --kernel {kernel}")
        ratio = row["counters"]["tensor_flops"] / (5 * 128 * 2048 * 2049)
        print(f"{kernel}: FLOPs / useful {ratio:.3g}")
        self.assertTrue(1 <= ratio <= 1.2, ratio)
        self.assertEqual(waste(row), (0, 0))
        return row["counters"]

    def test_a_causal_length_of_2048(self):
        counters = self.causal_counters("prefill_backward_mma", "sim:8.0")
        ratio = counters["instructions"] / FLASH_ATTENTION_INSTRUCTIONS
        print(f"prefill_backward_mma: instructions / FlashAttention-2's {ratio:.3g}")
        self.assertLessEqual(ratio, 1)

    def test_a_causal_length_of_2048_on_hopper(self):
        counters = self.causal_counters("prefill_backward_wgmma", "sim:9.0")
        self.assertEqual(counters["wgmma_flops"], counters["tensor_flops"])

    def test_a_window_skips_what_lies_behind_it(self):
        for row in self.passes("sim:9.0", "q_heads=1 q_len=128 kv_len=1024 window=64"):
            self.assertLessEqual(row["counters"]["tensor_flops"], 5 * 2 * 64 * 128 * 256)

    def test_no_default_shape_has_bank_conflicts_or_spills(self):
        for row in self.passes("sim:7.5,sim:8.6,sim:9.0", "q_heads=1 q_len=70 head_dim=64,128,256"):
            self.assertEqual(waste(row), (0, 0), row["name"])

    def test_deterministic_bits_while_blocks_run_at_once(self):
        case = "q_heads=2 kv_heads=1 q_len=20 kv_len=400 sinks=true deterministic=true"
        self.passes("sim:9.0", f"{case} head_dim=64,256 --schedules 4")

    def test_sequences_without_queries_or_keys(self):
        self.passes("sim:9.0", "q_heads=2 sinks=true q_len=5 kv_len=0")
        self.passes("sim:9.0", "q_heads=2 sinks=true q_len=2 batch=9 ragged=true")

    def test_every_size_fits_every_architecture_without_spills(self):
        sizes = "head_dim=8,64,72,128,136,256 v_dim=8,128,256"
        for row in self.plans("sim:all,sim:8.7,sim:10.3,sim:11.0,sim:12.1", sizes):
            self.assertEqual((row["status"], row["resources"]["spill_bytes"]), ("planned", 0), row)

    def test_a_group_is_cut_only_to_fill_the_device(self):
        for batch, heads in ((1, 1), (5, 2), (32, 8)):
            for row in self.plans("sim:9.0", f"q_heads=8 kv_heads=1 q_len=2048 batch={batch}"):
                self.assertRegex(row["resources"]["tile"], f"{heads} of 8 heads$")

    def test_refusals_give_the_need_and_the_limit(self):
        for case, why in (
            ("head_dim=60", "head_dim is 60; it must be a multiple of 8"),
            ("v_dim=264", "v_dim 264 is past the limit of 256"),
            ("batch=70000 q_heads=70000 q_len=1", "tiles of queries; the limit is 2147483647"),
        ):
            [row] = self.plans("sim:8.0", case, exits=3)
            self.assertIn(why, row["reason"])
