"""`--model` counts the layers of each kind, however a family lists them."""

from tests.model.planning import DELTA, LATENT, MAMBA, SPARSE, TWELVE, PlanningTest

WINDOW = {"sliding_window": 64}
SLIDING, FULL = "sliding_attention", "full_attention"


class LayersTest(PlanningTest):
    def found(self, keys, *members, exits=0):
        layers = self.model(TWELVE | keys, exits=exits)["layers"]
        return {tuple(layer.get(name) for name in members): layer["count"] for layer in layers}

    def test_hybrids(self):
        kda = {"num_heads": 4, "head_dim": 64, "kda_layers": [*range(1, 12)]}
        for keys, expected in [
            (
                MAMBA | {"hybrid_override_pattern": "M-ME*" * 2 + "MM"},
                {"mamba2": 6, "attention": 2},
            ),
            (MAMBA | {"attn_layer_indices": [0, 5, 11]}, {"mamba2": 9, "attention": 3}),
            (MAMBA | {"layer_types": ["mamba", "attention"] * 6}, {"mamba2": 6, "attention": 6}),
            (MAMBA | {"layer_types": ["attention"] * 12}, {"attention": 12}),
            (MAMBA | {"hybrid_layer_ids": [3, 7]}, {"mamba2": 12, "attention": 2}),
            (MAMBA | {"ssm_in_multiplier": 1}, {"mamba2": 12, "attention": 12}),
            (DELTA | {"full_attention_interval": 5}, {"delta": 10, "attention": 2}),
            (
                LATENT | {"linear_attn_config": kda | {"full_attn_layers": [12]}},
                {"delta": 11, "mla": 1},
            ),
            (SPARSE, {"sparse_mla": 12}),
        ]:
            with self.subTest(keys):
                self.assertEqual(self.found(keys, "kind"), {(k,): n for k, n in expected.items()})

    def test_windows_and_chunks(self):
        for keys, local in [
            (WINDOW, 12),
            (WINDOW | {"sliding_window_pattern": 5}, 10),
            (WINDOW | {"sliding_window_pattern": "LLG"}, 8),
            (WINDOW | {"use_sliding_window": True, "max_window_layers": 5}, 7),
            (WINDOW | {"use_sliding_window": True, "no_rope_layers": [1, 1, 0] * 4}, 4),
            (WINDOW | {"hybrid_layer_pattern": [0, 1, 1, 1] * 3}, 9),
            (WINDOW | {"model_type": "olmo3"}, 9),
            ({"sliding_window": [None, 64, 64] * 4}, 8),
            ({"attention_chunk_size": 64, "no_rope_layers": []}, 9),
            ({"attention_chunk_size": 64, "no_rope_layers": [1, 0] * 6}, 6),
        ]:
            with self.subTest(keys):
                found = self.found(keys, "window", "chunk")
                span = (0, 64) if "attention_chunk_size" in keys else (64, 0)
                self.assertEqual((found[span], found.get((0, 0), 0)), (local, 12 - local))

    def test_layers_with_shapes_of_their_own(self):
        mixed = WINDOW | {"layer_types": [SLIDING, SLIDING, FULL] * 4}
        blocks = [{"attention": {"n_heads_in_group": 2}}, {"attention": {"no_op": True}}]
        for keys, expected in [
            (
                mixed | {"global_head_dim": 64, "num_global_key_value_heads": 1},
                {(8, 2, 128): 8, (8, 1, 64): 4},
            ),
            (mixed | {"swa_num_key_value_heads": 4}, {(8, 4, 128): 8, (8, 2, 128): 4}),
            (
                mixed | {"attention_other_setting": {"num_attention_heads": 16}},
                {(16, 2, 64): 8, (8, 2, 128): 4},
            ),
            ({"per_layer_config": {"05": {"head_dim": 64}}}, {(8, 2, 128): 11, (8, 2, 64): 1}),
            ({"num_key_value_heads": [1, 2, 2] * 4}, {(8, 1, 128): 4, (8, 2, 128): 8}),
            ({"block_configs": blocks * 6}, {(8, 4, 128): 6}),
        ]:
            with self.subTest(keys):
                self.assertEqual(self.found(keys, "q_heads", "kv_heads", "head_dim"), expected)

    def test_a_nested_config_leaves_out_its_familys_defaults(self):
        for text, expected in [
            ({"model_type": "llama"}, (32, 32, 32, 128)),
            ({"model_type": "mistral", "num_hidden_layers": 40}, (40, 32, 8, 128)),
            ({"model_type": "mistral"} | TWELVE, (12, 8, 2, 128)),
            ({"model_type": "gemma2", "head_dim": 64}, (26, 8, 4, 64)),
        ]:
            [layer] = self.model({"model_type": "llava", "text_config": text})["layers"]
            found = tuple(layer[key] for key in ("count", "q_heads", "kv_heads", "head_dim"))
            self.assertEqual(found, expected)

    def test_layers_that_no_op_covers_leave_the_rest_planned(self):
        jamba = {"mamba_d_state": 16, "attn_layer_period": 4, "attn_layer_offset": 1}
        for keys, what, count in [
            (jamba, "Mamba-1", 9),
            ({"full_attn_idxs": [2, 5]}, "convolution", 10),
            ({"attn_type_list": [0, 0, 1] * 4}, "linear", 8),
            ({"compress_ratios": [0, 4] * 6}, "compressed", 6),
            ({"sparse_attention_config": {"sparse_attention_freq": [0, 1] * 6}}, "block-sparse", 6),
            ({"layer_types": [FULL, "warp_attention"] * 6}, "warp_attention", 6),
        ]:
            with self.subTest(what):
                done = self.planned(TWELVE | keys, exits=3)
                [other] = [layer for layer in done["model"]["layers"] if layer["kind"] == "other"]
                self.assertIn(what, other["what"])
                self.assertEqual((other["count"], done["model"]["cache_bytes"]), (count, None))
                self.assertEqual(
                    {row["case"]["op"] for row in done["results"]}, {"prefill", "decode"}
                )

    def test_a_model_with_no_covered_layer_has_no_verdict(self):
        self.write("mamba.json", '{"hidden_size": 64, "state_size": 16, "num_hidden_layers": 4}')
        for command in ("plan", "run"):
            self.assertIn(
                "Mamba-1", self.headroom(command, "--model", "mamba.json", exits=3).stdout
            )
