"""`plan --model` adds up one rank's cache and weights, and holds them against a card."""

from tests.model.planning import DELTA, LATENT, MAMBA, PLAIN, SPARSE, TWELVE, PlanningTest

HEAD = (128 + 128) * 2  # the bytes of one KV head for a token
GIB = 2**30
CARD = "sim:a10"
MEMORY = 22599 * 2**20


class FitTest(PlanningTest):
    def test_the_cache_of_one_rank(self):
        mamba = MAMBA | {"attn_layer_indices": []}
        delta = DELTA | {"layer_types": ["linear_attention"] * 12}
        shared = SPARSE | {"indexer_types": ["full", "shared", "shared"] * 4}
        packed = ["dtype=bf16", "kv_dtype=packed"]
        for keys, arguments, expected in [
            ({}, [], 12 * 1000 * 2 * HEAD),
            ({}, ["tp=2", "batch=3"], 3 * 12 * 1000 * HEAD),
            ({}, ["tp=8"], 12 * 1000 * HEAD),
            ({}, ["kv_dtype=e4m3"], 12 * 1000 * HEAD),
            ({"sliding_window": 100, "sliding_window_pattern": 6}, [], (1000 + 2000) * 2 * HEAD),
            ({"sliding_window": 4000}, [], 12 * 1000 * 2 * HEAD),
            ({"attention_chunk_size": 100}, [], (900 + 3000) * 2 * HEAD),
            ({"num_kv_shared_layers": 5}, [], 7 * 1000 * 2 * HEAD),
            ({"use_cla": True, "cla_share_factor": 2}, [], 6 * 1000 * 2 * HEAD),
            (LATENT, ["tp=4"], 12 * 1000 * 576 * 2),
            (shared, [], 1000 * (12 * 576 + 4 * 128) * 2),
            (SPARSE, packed, 12 * 1000 * (656 + 128 * 2)),
            (mamba, ["tp=4"], 12 * 8 * 64 * 128 * 4),
            (delta, ["batch=2"], 2 * 12 * 16 * 64 * 128 * 4),
        ]:
            with self.subTest(keys=keys, arguments=arguments):
                model = self.model(TWELVE | keys, "kv_len=1000", *arguments)
                self.assertEqual(model["cache_bytes"], expected)

    def test_the_limits_are_exact(self):
        def placed(batch, length, tp=1, exits=0):
            load = [f"batch={batch}", f"kv_len={length}", f"tp={tp}", "--weights", "20GiB"]
            return self.model(TWELVE, *load, device=CARD, exits=exits)

        model = placed(4, 1000)
        self.assertIs(model["fits"], True)
        self.assertEqual(model["left_bytes"], MEMORY - 20 * GIB - 4 * 12 * 1000 * 2 * HEAD)
        for more in (0, 1):
            self.assertIs(placed(4, model["longest_context"] + more, exits=more)["fits"], not more)
            self.assertIs(placed(model["largest_batch"] + more, 1000, exits=more)["fits"], not more)
        # Past tp=2 the KV heads are replicated, and only the weights shrink. 3 is no divisor.
        self.assertEqual(placed(24, 100000, exits=1)["smallest_tp"], 4)
        self.assertEqual(placed(24, 100000, tp=4)["weight_bytes"], 5 * GIB)
        self.assertIsNone(placed(64, 100000, exits=1)["smallest_tp"])

    def test_no_verdict_without_a_card_the_weights_or_the_count_of_layers(self):
        self.assertIsNone(self.model(TWELVE, "--weights", "9TB")["fits"])
        self.assertIsNone(self.model(TWELVE, device=CARD)["fits"])
        self.assertIsNone(self.model(PLAIN, "--weights", "1GB", device=CARD, exits=3)["fits"])

    def test_a_cache_that_is_too_large_by_itself_does_not_fit(self):
        model = self.model(TWELVE, "batch=64", "kv_len=100000", device=CARD, exits=1)
        self.assertEqual((model["fits"], model["weight_bytes"]), (False, None))

    def test_every_card_and_load_must_fit(self):
        arguments = ["--weights", "30GiB", "tp=2,1"]
        model = self.model(TWELVE, *arguments, device=f"sim:h200,{CARD}", exits=1)
        self.assertEqual([each["fits"] for each in model["placements"]], [True, True, True, False])
        self.assertIs(model["fits"], False)

    def test_the_text_is_in_gib_and_says_what_is_left_out(self):
        self.planned(TWELVE)
        arguments = ["--model", "config.json", "--weights", "30GiB", "--device", CARD]
        text = self.headroom("plan", *arguments, exits=1).stdout
        self.assertRegex(text, r"weights +30.00 GiB\n.*does not fit: 8.02 GiB more than its 22.07")
        self.assertIn("Not counted: activations", text)

    def test_weights_come_from_the_option_or_the_index(self):
        self.write("model.safetensors.index.json", '{"metadata": {"total_size": 5000000000}}')
        self.assertEqual(self.model(TWELVE, "tp=2")["weight_bytes"], 2500000000)
        for text, size in [("812GB", 812e9), ("1.5 gib", 1.5 * GIB), ("7000000000", 7e9)]:
            self.assertEqual(self.model(TWELVE, "--weights", text)["weight_bytes"], size)
        plan = ["plan", "--model", "config.json"]
        for text in ("70", "70B", "-1GB", "GB", "1GB 2GB", "1e99TB", ""):
            self.assertIn("not a size", self.headroom(*plan, "--weights", text, exits=2).stderr)
        self.write("model.safetensors.index.json", "{}")
        self.assertIn("total_size", self.headroom(*plan, exits=2).stderr)
        refused = self.headroom("plan", "smoke", "--weights", "1GB", exits=2)
        self.assertIn("needs --model", refused.stderr)
