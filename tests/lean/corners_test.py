"""Paths through the attention kernels that only particular sizes or values reach."""

from tests.cli import CliTest


class CornersTest(CliTest):
    def passes(self, devices, case):
        rows = self.rows("run", *case.split(), "--device", devices)
        self.assertEqual({row["status"] for row in rows}, {"pass"})
        return rows

    def test_shapes_for_long_sequences(self):
        case = "op=prefill q_heads=1 inputs=edges"
        self.passes("sim:8.0", f"{case} q_len=513")
        self.passes("sim:9.0", f"{case} q_len=2049")
        self.passes("sim:9.0", f"{case} q_len=255 kv_len=520 head_dim=128 causal=false")

    def test_persistent_blocks_take_more_tiles(self):
        self.passes("sim:9.0", "op=prefill batch=35 ragged=true kv_heads=2 q_len=3 kv_len=2")

    def test_every_arrangement_of_decode_warps(self):
        case = "op=decode kv_heads=1 kv_len=150 splits=1 inputs=edges"
        self.passes("sim:7.5,sim:8.6", f"{case} head_dim=64,256,512 q_heads=17,33,81,130")

    def test_latent_caches_in_e4m3_and_with_small_pages(self):
        case = "op=mla_decode kv_len=77 inputs=edges"
        self.passes("sim:7.5,sim:9.0", f"{case} kv_dtype=e4m3")
        self.passes("sim:9.0", f"{case} q_heads=4,33 page_size=8,48,128 --kernel mla_wgmma")

    def test_softcaps_and_scales_of_any_size(self):
        case = "op=prefill,decode q_heads=1 q_len=9 kv_len=70"
        self.passes("sim:9.0", f"{case} softcap=0.5,30,128,129,100000")
        self.passes("sim:9.0", f"{case} scale=0.000001,16,1000")
