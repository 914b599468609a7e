"""Public configs give their known shapes, and simulated devices have their cards' limits."""

import ctypes
import json

from tests.cli import CliTest
from tests.shared.data import SHARED, read_table

ATTENTION = ("q_heads", "kv_heads", "head_dim", "v_dim", "window", "softcap", "scale")
SSM = {"heads": "q_heads", "head_dim": "head_dim", "state_dim": "ssm_state", "groups": "ssm_groups"}
OPS = {"attention": ("prefill", "decode"), "mla": ("mla_decode",), "ssd": ("ssd_scan", "ssm_step")}


def shape(op, values):
    """As kernels take them, in float32; the table gives a scale to nine digits."""
    return (op, *(ctypes.c_float(float(value)).value for value in values))


class ModelsTest(CliTest):
    def test_each_config_gives_exactly_its_rows(self):
        table = read_table("models/expected.tsv")
        for path in sorted((SHARED / "models").glob("*.json")):
            with self.subTest(path.name):
                listed = [row for row in table if row["name"] == path.stem]
                expected = {
                    shape(
                        op,
                        (row[key] for key in (SSM.values() if row["op"] == "ssd" else ATTENTION)),
                    )
                    for row in listed
                    for op in OPS[row["op"]]
                }
                cases = [
                    row["case"]
                    for row in self.rows("plan", "--model", path, "--device", "sim:all", "--strict")
                ]
                found = {
                    shape(
                        case["op"], (case[key] for key in (SSM if "heads" in case else ATTENTION))
                    )
                    for case in cases
                }
                self.assertEqual(found, expected)
                self.assertEqual(
                    any(case.get("sinks") for case in cases), "sink" in listed[0]["note"]
                )

    def test_current_configs_give_their_layers_and_cache(self):
        def covered(layers):
            found = [sorted(layer.items()) for layer in layers if layer["kind"] != "other"]
            return sorted(found, key=str), sum(layer["count"] for layer in layers)

        for name, expected in json.loads((SHARED / "models-2/expected.json").read_text()).items():
            with self.subTest(name):
                whole = "cache_bytes" in expected
                arguments = ["--model", SHARED / "models-2" / name, "kv_len=32768"]
                done = self.json("plan", *arguments, "--device", "sim:9.0", exits=0 if whole else 3)
                model = done["model"]
                self.assertEqual(covered(model["layers"]), covered(expected["layers"]))
                self.assertEqual(model["cache_bytes"], expected.get("cache_bytes"))
                self.assertEqual(model["not_understood"], [])

    def test_simulated_limits_match_the_table(self):
        table = {row["cc"]: row for row in read_table("limits.tsv")}
        columns = {
            "shared_limit": "smem_block_optin",
            "shared_per_multiprocessor": "smem_sm",
            "threads_per_multiprocessor": "threads_sm",
            "blocks_per_multiprocessor": "blocks_sm",
            "threads_per_block": "threads_block",
            "registers_per_multiprocessor": "regs_sm",
        }
        for device in self.json("devices")["devices"]:
            for ours, theirs in columns.items():
                self.assertEqual(
                    device[ours], int(table[device["cc"]][theirs]), (device["cc"], ours)
                )
        for cc, row in table.items():
            planned = self.rows("plan", "op=prefill", "--device", f"sim:{cc}")
            self.assertEqual(planned[0]["resources"]["shared_limit"], int(row["smem_block_optin"]))
