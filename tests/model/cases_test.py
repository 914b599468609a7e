"""`--model`: the cases that a Hugging Face config gives."""

import json
import math

from tests.model.planning import DELTA, PLAIN, SPARSE, TWELVE, PlanningTest


class CasesTest(PlanningTest):
    def layers(self, config, op, *axes):
        cases = [row["case"] for row in self.plan(config)]
        return [tuple(case[axis] for axis in axes) for case in cases if case["op"] == op]

    def test_heads_under_their_many_names(self):
        for config, expected in [
            (PLAIN, (8, 2, 128)),
            (PLAIN | {"head_dim": 64, "num_key_value_heads": None}, (8, 8, 64)),
            ({"n_embd": 512, "n_head": 8, "multi_query": True, "num_kv_heads": 8}, (8, 1, 64)),
            (
                {
                    "n_embd": 512,
                    "n_head": 8,
                    "multi_query": True,
                    "num_kv_heads": 4,
                    "new_decoder_architecture": True,
                },
                (8, 4, 64),
            ),
            ({"d_model": 512, "n_heads": 4, "attn_config": {"kv_n_heads": 2}}, (4, 2, 128)),
            (
                {
                    "hidden_size": 64,
                    "vision_config": {"num_attention_heads": 3},
                    "text_config": PLAIN,
                },
                (8, 2, 128),
            ),
            (
                "\ufeff"
                + json.dumps(PLAIN | {"limit": [0, math.inf]}, indent=1).replace("\n", "\r\n"),
                (8, 2, 128),
            ),
        ]:
            for op in ("prefill", "decode"):
                with self.subTest(config=config, op=op):
                    self.assertEqual(
                        self.layers(config, op, "q_heads", "kv_heads", "head_dim"), [expected]
                    )

    def test_training_adds_a_backward_case_for_each_prefill_and_scan(self):
        config = PLAIN | {"sliding_window": 32, "sliding_window_pattern": 6, "sinks": True}
        config |= {"encoder_attention_heads": 4, "mamba_num_heads": 4, "mamba_head_dim": 64}
        config |= {"ssm_state_size": 128}
        usual = [row["case"] for row in self.plan(config)]
        cases = [row["case"] for row in self.plan(config, "--training")]
        self.assertEqual([case for case in cases if "backward" not in case["op"]], usual)
        for forward, backward in (("prefill", "prefill_backward"), ("ssd_scan", "ssd_backward")):
            shapes = [case | {"op": backward} for case in usual if case["op"] == forward]
            found = [case for case in cases if case["op"] == backward]
            self.assertEqual(len(found), 3 if forward == "prefill" else 1)
            self.assertEqual([a | b for a, b in zip(found, shapes, strict=True)], found)
        self.assertIn("needs --model", self.headroom("plan", "smoke", "--training", exits=2).stderr)

    def test_windows_that_are_on_off_or_alternate(self):
        for extra, windows in [
            ({}, [32]),
            ({"use_sliding_window": False}, [0]),
            ({"sliding_window": None}, [0]),
            ({"sliding_window": -1}, [0]),
            ({"sliding_window_pattern": 6}, [32, 0]),
            ({"layer_types": ["sliding_attention", "full_attention"]}, [32, 0]),
            ({"layer_types": ["full_attention"]}, [0]),
            ({"use_sliding_window": True, "max_window_layers": 2, "num_hidden_layers": 4}, [32, 0]),
            ({"use_sliding_window": True, "max_window_layers": 4, "num_hidden_layers": 4}, [0]),
        ]:
            with self.subTest(extra):
                found = self.layers(PLAIN | {"sliding_window": 32} | extra, "decode", "window")
                self.assertEqual(found, [(window,) for window in windows])

    def test_scores(self):
        config = PLAIN | {
            "query_pre_attn_scalar": 64,
            "attn_logit_softcapping": 20.0,
            "final_logit_softcapping": 5,
            "alibi": True,
        }
        self.assertEqual(
            self.layers(config, "prefill", "scale", "softcap", "alibi"), [(0.125, 20, True)]
        )

    def test_latent_attention_comes_in_both_forms(self):
        config = PLAIN | {
            "kv_lora_rank": 512,
            "qk_nope_head_dim": 128,
            "qk_rope_head_dim": 64,
            "v_head_dim": 128,
            "head_dim": 64,
            "rope_parameters": {"factor": math.e, "mscale_all_dim": 1},
        }
        axes = ("kv_heads", "head_dim", "v_dim", "scale")
        ((*expanded, scale),) = self.layers(config, "prefill", *axes)
        self.assertEqual(expanded, [8, 192, 128])
        self.assertAlmostEqual(scale, 1.21 / math.sqrt(192))
        self.assertEqual(self.layers(config, "mla_decode", *axes), [(1, 576, 512, scale)])

    def test_latent_values_default_to_the_keys_without_their_rotary_part(self):
        config = PLAIN | {"kv_lora_rank": 256, "qk_nope_head_dim": 64, "qk_rope_head_dim": 32}
        self.assertEqual(self.layers(config, "prefill", "head_dim", "v_dim"), [(96, 64)])
        self.assertEqual(self.layers(config, "mla_decode", "head_dim", "v_dim"), [(288, 256)])

    def test_mamba_layers_alone_and_in_hybrids(self):
        axes = ("heads", "head_dim", "state_dim", "groups")
        for config, expected in [
            ({"hidden_size": 256, "expand": 2, "head_dim": 32, "state_size": 16}, (16, 32, 16, 1)),
            ({"d_model": 256, "ssm_cfg": {"layer": "Mamba2"}}, (8, 64, 128, 1)),
            (
                PLAIN
                | {
                    "head_dim": 128,
                    "mamba_n_heads": 32,
                    "mamba_d_head": "auto",
                    "mamba_d_state": 64,
                    "mamba_n_groups": 2,
                },
                (32, 64, 64, 2),
            ),
        ]:
            for op in ("ssd_scan", "ssm_step"):
                with self.subTest(config=config, op=op):
                    self.assertEqual(self.layers(config, op, *axes), [expected])

    def test_delta_layers_get_a_scan_and_a_step(self):
        config = TWELVE | DELTA | {"full_attention_interval": 4}
        for op in ("delta_scan", "delta_step"):
            found = self.layers(config, op, "heads", "key_heads", "head_dim", "v_dim")
            self.assertEqual(found, [(16, 8, 64, 128)])
        self.assertIn(
            "the delta layers' backward pass",
            self.headroom("plan", "--model", "config.json", "--training", exits=3).stdout,
        )

    def test_a_case_crosses_each_window_chunk_and_top_k(self):
        for keys, axis, ops in [
            ({"sliding_window": 1024}, "window", {"prefill", "prefill_backward", "decode"}),
            ({"attention_chunk_size": 8192}, "chunk", {"paged_prefill"}),
            (SPARSE, "topk", {"sparse_mla"}),
        ]:
            with self.subTest(axis):
                rows = self.plan(TWELVE | keys, "--training", exits=3 if axis == "topk" else 0)
                cases = [row["case"] for row in rows]
                crossing = [case for case in cases if 0 < case.get(axis, 0) < case["kv_len"]]
                self.assertEqual({case["op"] for case in crossing}, ops)
                self.assertEqual({case["inputs"] for case in crossing}, {"edges"})

    def test_given_lengths_suit_the_chunked_cases(self):
        config = TWELVE | {"attention_chunk_size": 64}
        self.assertEqual({row["case"]["kv_len"] for row in self.plan(config, "kv_len=9")}, {9})
        self.assertEqual({row["case"]["q_len"] for row in self.plan(config, "q_len=200")}, {200})

    def test_the_models_dtype_is_used_where_every_device_has_it(self):
        config = PLAIN | {"torch_dtype": "bfloat16"}
        self.assertEqual({row["case"]["dtype"] for row in self.plan(config)}, {"bf16"})
        self.assertEqual(
            {row["case"]["dtype"] for row in self.plan(config, device="sim:7.5")}, {"f16"}
        )

    def test_each_rank_keeps_a_cache(self):
        rows = self.plan(PLAIN, "op=decode", "batch=2", "kv_len=1024", "tp=1,2,8")
        self.assertEqual([row["kv_heads_per_rank"] for row in rows], [2, 1, 1])
        head = 2 * 1024 * (128 + 128) * 2
        self.assertEqual([row["kv_cache_bytes_per_rank"] for row in rows], [2 * head, head, head])
        self.assertEqual({(row["status"], row["counters"]) for row in rows}, {("planned", None)})

    def test_a_split_that_cannot_work_lists_those_that_can(self):
        config = {"hidden_size": 4544, "num_attention_heads": 71, "multi_query": True}
        for row in self.plan(config, "tp=2", exits=3):
            self.assertEqual(row["status"], "unsupported")
            self.assertIn("tp can be 1, 71", row["reason"])

    def test_bad_configs_name_the_cause(self):
        for config, cause in [
            ('{"depths": [3, 4]}', "looked for num_attention_heads"),
            ('{"hidden_size": 768, "state_size": 16}', "no attention or Mamba-2 layer"),
            ("[1]", "no attention or Mamba-2 layer"),
            ('{"n_head": "many", "n_embd": 64}', '"n_head" is "many"'),
            ('{"n_head": 8}', "no hidden_size"),
            (
                '{"n_head": 8, "n_embd": 512, "n_head_kv": 3}',
                "config.json: q_heads=8 is not a multiple",
            ),
            ('{\n"n_head": 8,,', "config.json:2: not valid JSON"),
        ]:
            with self.subTest(config):
                self.write("config.json", config)
                self.assertIn(
                    cause, self.headroom("plan", "--model", "config.json", exits=2).stderr
                )
