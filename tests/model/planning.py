"""What the tests of `--model` share."""

import json

from tests.cli import CliTest

PLAIN = {"hidden_size": 1024, "num_attention_heads": 8, "num_key_value_heads": 2}
TWELVE = PLAIN | {"num_hidden_layers": 12}
MAMBA = {"mamba_n_heads": 32, "mamba_d_head": 64, "mamba_d_state": 128, "mamba_n_groups": 2}
DELTA = {
    "linear_num_value_heads": 16,
    "linear_num_key_heads": 8,
    "linear_key_head_dim": 64,
    "linear_value_head_dim": 128,
}
LATENT = {"kv_lora_rank": 512, "qk_nope_head_dim": 64, "qk_rope_head_dim": 64, "v_head_dim": 128}
SPARSE = LATENT | {"index_topk": 2048, "index_head_dim": 128}


class PlanningTest(CliTest):
    def planned(self, config, *arguments, device="sim:8.6", exits=0):
        path = self.write("config.json", config if isinstance(config, str) else json.dumps(config))
        return self.json("plan", "--model", path, *arguments, "--device", device, exits=exits)

    def plan(self, *arguments, **options):
        return self.planned(*arguments, **options)["results"]

    def model(self, *arguments, **options):
        return self.planned(*arguments, **options)["model"]
