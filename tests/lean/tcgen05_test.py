"""prefill_tcgen05: its counters, and the paths that only particular sizes or values reach."""

from tests.cli import ROOT, CliTest

SIZES = ("head_dim=64", "head_dim=96", "head_dim=128", "head_dim=192 v_dim=128")


class Tcgen05Test(CliTest):
    def passes(self, case, device="sim:10.0"):
        where = ("--kernel", "prefill_tcgen05", "--device", device, "--pedantic")
        rows = self.rows("run", "op=prefill", *case.split(), *where)
        self.assertEqual({row["status"] for row in rows}, {"pass"})
        return rows

    def test_a_causal_length_of_2048_wastes_little(self):
        for size in SIZES:
            [row] = self.passes(f"{size} q_heads=1 q_len=2048 dtype=bf16")
            counters = row["counters"]
            useful = (row["case"]["head_dim"] + row["case"]["v_dim"]) * 2048 * 2049
            print(f"{size}: FLOPs / useful {counters['tensor_flops'] / useful:.4g}")
            self.assertTrue(useful <= counters["tensor_flops"] <= 1.2 * useful, counters)
            self.assertEqual(counters["tcgen05_flops"], counters["tensor_flops"])
            self.assertEqual(counters["shared_bank_conflicts"], 0)

    def test_each_half_skips_the_keys_that_it_cannot_see(self):
        """The window of either half meets two of the tile's three tiles of keys."""
        [row] = self.passes("q_heads=1 q_len=256 kv_len=4096 window=64 inputs=edges")
        self.assertEqual(row["counters"]["tensor_flops"], 2 * 2 * (4 * 64 * 128 * 128))

    def test_blocks_take_more_tiles_with_and_without_keys(self):
        case = "batch=45 ragged=true q_heads=4 kv_heads=2 q_len=3 kv_len=2 sinks=true"
        self.passes(case)

    def test_a_half_that_sees_no_key_beside_one_that_does(self):
        self.passes("q_heads=1 q_len=256,300,600 kv_len=100 sinks=false,true")

    def test_peaks_that_pass_the_threshold_at_every_size(self):
        for size in SIZES:
            self.passes(f"{size} q_heads=1 q_len=140 kv_len=900 scale=1")

    def test_softcaps_and_scales_of_any_size(self):
        self.passes("q_heads=1 q_len=9 kv_len=200 softcap=0.5,30,100000")
        self.passes("q_heads=1 q_len=9 kv_len=200 scale=0.000001,16,1000")

    def test_the_known_faults_whose_own_devices_lack_it(self):
        suite = ROOT / "suites/known-faults.yaml"
        where = ("--kernel", "prefill_tcgen05", "--device", "sim:10.0", "--pedantic")
        rows = self.rows("run", suite, "op=prefill", *where)
        self.assertGreaterEqual(sum(row["status"] == "pass" for row in rows), 6)

    def test_it_comes_first_on_its_family_and_runs_nowhere_else(self):
        for device in ("sim:10.0", "sim:10.3"):
            rows = self.rows("run", "op=prefill", "q_len=8", "--device", device)
            self.assertEqual((rows[0]["kernel"], rows[0]["status"]), ("prefill_tcgen05", "pass"))
            self.assertEqual(rows[0]["ptx_target"], "sm_100f")
        others = ("--kernel", "prefill_tcgen05", "--device", "sim:9.0,sim:11.0,sim:12.0,sim:12.1")
        for row in self.rows("run", "op=prefill", *others, exits=3):
            self.assertIn("needs the tcgen05 of compute capability 10.0 or 10.3", row["reason"])
