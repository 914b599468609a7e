"""The cuBLAS baselines against the float64 reference, with the stand-in doing the products."""

from tests.standin.gpu import GpuTest

BASELINE = ("--kernel", "cublas", "--timing", "off", "--strict")

ATTENTION = """
sweeps:
  - op: [prefill, prefill_backward]
    q_heads: 4
    kv_heads: 2
    head_dim: 24
    inputs: [edges, sweep]
    each:
      - {batch: 5, ragged: true, q_len: 70, kv_len: 140, layout: padded}
      - {batch: 3, ragged: true, q_len: 90, kv_len: 30, sinks: true, dtype: bf16}
      - {q_len: 33, kv_len: 200, causal: false, alibi: true, v_dim: 16}
      - {q_len: 20, kv_len: 300, window: 41, softcap: 8, alibi: true, sinks: true, tp: 2}
      - {q_len: 2, kv_len: 130, layout: spread}
  - {op: prefill, q_heads: 1, head_dim: 8, q_len: 2, kv_len: 9000, inputs: [flat, normal]}
  - op: decode
    q_heads: 6
    kv_heads: 2
    head_dim: 40
    inputs: edges
    batch: 4
    ragged: true
    each:
      - {q_len: 3, kv_len: 70, page_size: 1, dtype: bf16, layout: padded}
      - {kv_len: 130, kv_dtype: e4m3, window: 50, sinks: true}
      - {kv_len: 40, kv_dtype: e5m2}
      - {kv_len: 33, pool_pages: 1700000}
  - {op: mla_decode, q_heads: 3, q_len: 2, kv_len: 70, batch: 2, ragged: true, inputs: edges}
"""

MAMBA = """
sweeps:
  - op: ssd_scan
    heads: 4
    groups: 2
    head_dim: 24
    state_dim: 16
    inputs: [normal, edges, flat]
    each:
      - {batch: 4, ragged: true, seq_len: 140, initial_state: true, z: true, layout: padded}
      - {seq_len: 257, dtype: bf16, d_skip: false, dt_bias: false, dt_softplus: false, tp: 2}
  - op: ssm_step
    batch: 3
    groups: [1, 2]
    head_dim: 24
    each: [{z: true, layout: padded}, {dtype: bf16, tp: 2, inputs: edges}]
"""

DELTA = """
sweeps:
  - op: [delta_scan, delta_step]
    key_heads: 1
    heads: 2
    head_dim: 12
    v_dim: 5
    seq_len: 70
    each:
      - {batch: 4, ragged: true, initial_state: true, layout: padded, inputs: repeated_keys}
      - {channel_gate: true, dtype: bf16, tp: 2, inputs: strong_decay, qk_l2norm: false}
"""

MAMBA_BACKWARD = """
sweeps:
  - op: ssd_backward
    heads: 2
    head_dim: 20
    state_dim: 12
    inputs: [normal, edges, flat]
    each:
      - {batch: 4, ragged: true, seq_len: 140, initial_state: true, z: true, layout: padded}
      - {seq_len: 257, dtype: bf16, d_skip: false, dt_softplus: false, dfinal_state: true, tp: 2}
"""


class CublasTest(GpuTest):
    def products(self, *axes):
        """The first product only loads the library."""
        return self.logged("run", *axes, *BASELINE).count("cublasGemmStridedBatchedEx") - 1

    def test_a_vast_batch_is_refused_before_its_passes_are_counted(self):
        vast = ("op=prefill,prefill_backward", "batch=70000", "q_heads=70000", "q_len=1")
        rows = self.rows("plan", *vast, "--kernel", "cublas", exits=3)
        self.assertEqual(["the limit is 16777216" in row["reason"] for row in rows], [True, True])

    def test_attention_with_every_option(self):
        self.configure(memory_mib=1 << 20)
        self.assertEqual(len(self.rows("run", self.write("suite.yaml", ATTENTION), *BASELINE)), 27)

    def test_mamba_with_every_option(self):
        self.assertEqual(len(self.rows("run", self.write("suite.yaml", MAMBA), *BASELINE)), 10)

    def test_the_delta_rule_with_every_option(self):
        self.assertEqual(len(self.rows("run", self.write("suite.yaml", DELTA), *BASELINE)), 4)

    def test_a_small_card_takes_the_delta_rules_sequences_in_passes(self):
        shape = ("op=delta_scan", "batch=5", "heads=2", "head_dim=8", "seq_len=9")
        self.assertEqual(self.products(*shape), 4)
        self.configure(memory_mib=6)
        self.assertGreater(self.products(*shape, "initial_state=true", "ragged=true"), 4)

    def test_a_small_card_carries_the_scans_state_from_pass_to_pass(self):
        shape = ("op=ssd_scan", "batch=2", "heads=2", "head_dim=16", "seq_len=300", "inputs=flat")
        self.assertEqual(self.products(*shape), 4)
        self.configure(memory_mib=8)
        self.assertEqual(self.products(*shape, "initial_state=true"), 2 * 2 * 4)

    def test_mambas_backward_pass_with_every_option(self):
        suite = self.write("suite.yaml", MAMBA_BACKWARD)
        self.assertEqual(len(self.rows("run", suite, *BASELINE)), 6)

    def test_a_small_card_sums_the_scans_gradients_from_pass_to_pass(self):
        shape = ("op=ssd_backward", "batch=2", "heads=2", "head_dim=16", "seq_len=130")
        self.assertEqual(self.products(*shape), 12)
        self.configure(memory_mib=16)
        self.assertEqual(self.products(*shape, "inputs=flat"), 2 * 12)

    def test_sparse_mla_with_every_cache(self):
        case = "op=sparse_mla dtype=bf16 q_heads=3 batch=4 ragged=true kv_len=40 topk=37 sinks=true"
        variants = ("kv_dtype=bf16,e4m3,packed", "inputs=normal,edges", "layout=packed,padded")
        self.assertEqual(len(self.rows("run", *case.split(), *variants, *BASELINE)), 12)

    def test_paged_prefill_with_every_mask(self):
        case = "op=paged_prefill kv_heads=2 head_dim=16 batch=6 ragged=true q_len=21 kv_len=70"
        for options in ("splits=0", "causal=false", "window=9", "chunk=13", "tree=true"):
            words = (*case.split(), options, "inputs=edges", "kv_dtype=f16,e5m2")
            self.assertEqual(len(self.rows("run", *words, *BASELINE)), 2)

    def test_drawn_cases(self):
        self.configure(memory_mib=1 << 20)
        self.assertEqual(len(self.rows("run", "--random", "40", *BASELINE)), 40)

    def test_a_small_card_takes_attention_in_passes_and_tiles(self):
        shape = ("op=prefill", "batch=3", "q_heads=2", "head_dim=8", "q_len=300", "inputs=edges")
        self.assertEqual(self.products(*shape, "causal=false"), 2)
        self.configure(memory_mib=6)
        for options in [("causal=false",), ("ragged=true",), ("window=70", "kv_len=333")]:
            self.assertGreater(self.products(*shape, *options), 8)

    def test_a_small_card_sums_dk_and_dv_over_tiles(self):
        shape = (
            "op=prefill_backward",
            "batch=2",
            "q_heads=2",
            "kv_heads=1",
            "head_dim=8",
            "q_len=200",
        )
        self.assertEqual(self.products(*shape, "causal=false"), 5)
        self.configure(memory_mib=6)
        for options in [("ragged=true",), ("window=70", "kv_len=333")]:
            self.assertGreater(self.products(*shape, *options), 10)

    def test_bf16_is_refused_where_the_card_lacks_it(self):
        self.configure(cards="7.5")
        rows = self.rows("run", "op=decode", "dtype=f16,bf16", *BASELINE, exits=1)
        self.assertEqual([row["status"] for row in rows], ["pass", "unsupported"])

    def test_the_simulator_has_no_cublas(self):
        (row,) = self.rows("run", "op=decode", *BASELINE, "--device", "sim:8.0", exits=1)
        self.assertEqual(row["reason"], "cuBLAS needs a real GPU")
