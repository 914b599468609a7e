"""`--model` names the keys that it does not understand, and only those that may matter."""

from tests.model.planning import MAMBA, TWELVE, PlanningTest

NEXT_MONTHS_KEYS = [
    "context_span",
    "key_dim",
    "k_lora_rank",
    "num_meta_tokens",
    "token_budget",
    # These also have a word that is harmless by itself.
    "num_attention_experts",
    "attention_router_topk",
    "flash_window_size",
    "init_kv_tokens",
    "rope_head_dim",
]


class UnknownTest(PlanningTest):
    def test_keys_that_may_shape_the_layers_are_named(self):
        for keys, name in [
            ({"kv_merge_ratio": 4}, "kv_merge_ratio"),
            ({"numMemoryHeads": 4}, "numMemoryHeads"),
            ({"dense_attention_every_n_layers": 2}, "dense_attention_every_n_layers"),
            ({"index_topk": 512}, "index_topk"),  # without MLA
            ({"schedule": [0, 1] * 6}, "schedule"),
            ({"extras": {"window": 8, "note": 1}}, "extras.window"),
            ({"attn_config": {"novelty": 2}}, "attn_config.novelty"),
            ({"block_configs": [{"attention": {"x": 1}}] * 12}, "block_configs.attention.x"),
            ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
            ({"alibi": "sometimes"}, "alibi"),
            ({"layer_types": ["full_attention"] * 11}, "layer_types"),
            ({"layer_types": ["sliding_attention"] * 12}, "sliding_window"),
            ({"sliding_window": 8, "sliding_window_pattern": "XY"}, "sliding_window_pattern"),
            (MAMBA | {"hybrid_override_pattern": "M*Z" * 4}, "hybrid_override_pattern"),
            (MAMBA, "layer_types"),
            ({"schedule": "AAB-" * 3}, "schedule"),
            ({"moe_config": {"attention_window": 8, "top_k": 2}}, "moe_config.attention_window"),
            ({"causal_attention": False}, "causal_attention"),
            ({"is_encoder_decoder": True}, "is_encoder_decoder"),
            ({"num_kv_shared_layers": 13}, "num_kv_shared_layers"),
            *(({key: 64}, key) for key in NEXT_MONTHS_KEYS),
        ]:
            for config in (TWELVE | keys, {"text_config": TWELVE | keys}):
                with self.subTest(config):
                    done = self.planned(config, "--weights", "1GB", device="sim:a10", exits=3)
                    self.assertEqual(done["model"]["not_understood"], [name])
                    self.assertIsNone(done["model"]["fits"])
                    self.assertIn("planned", {row["status"] for row in done["results"]})

    def test_harmless_keys_raise_no_alarm(self):
        keys = {
            "trained_by": "us",
            "attention_probs_dropout_prob": 0.1,
            "use_qk_norm": True,
            "moe_layer_start_index": 1,
            "mlp_layer_types": ["dense"] * 12,
            "num_local_experts": 8,
            "new_attention_window": None,
            "use_new_attention": False,
            "cache_implementation": "static",
            "rope_parameters": {"full_attention": {"rope_theta": 1e4}},
            "vision_config": {"window_size": 14},
            "qformer_config": {"num_attention_heads": 12},
            "transformers.js_config": {"kv_cache_dtype": {"q4f16": "float16"}},
            "use_flash_attn": True,
            "revision": "4.57.0.dev10",  # as many letters as there are layers
            "quantization_config": {"weight_block_size": [128, 128]},
        }
        self.assertEqual(self.model(TWELVE | keys)["not_understood"], [])

    def test_a_generator_with_no_causal_mask_is_not_taken_to_have_no_cache(self):
        unmasked = TWELVE | {"use_bidirectional_attention": True}
        self.assertEqual(self.model(unmasked)["cache_bytes"], 0)
        for config in unmasked | {"architectures": ["NewForCausalLM"]}, {"text_config": unmasked}:
            self.assertEqual(self.model(config, exits=3)["not_understood"], ["architectures"])

    def test_run_names_them_too_in_its_text_and_junit(self):
        self.planned(TWELVE | {"kv_merge_ratio": 4}, exits=3)
        arguments = ["--model", "config.json", "op=decode", "--device", "sim:8.6"]
        done = self.headroom("run", *arguments, "--junit", "out.xml", exits=3)
        self.assertRegex(done.stdout, r"(?s)No verdict on the key kv_merge_ratio.*1 pass")
        self.assertRegex((self.folder / "out.xml").read_text(), r"(?s)kv_merge_ratio.*<error")
