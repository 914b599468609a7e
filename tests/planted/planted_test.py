"""The shipped suites catch every bug that bugs.bzl plants in the real kernels."""

import json

from tests.cli import ROOT, CliTest

HERE = ROOT / "tests/planted"
LINES = [line.split() for line in (HERE / "planted.txt").read_text().splitlines()]
CONTROLS = [line for line in LINES if line[0].startswith("intact")]
BUGS = [line for line in LINES if line not in CONTROLS]
SHIPPED = {}


class PlantedTest(CliTest):
    def run_mutant(self, kernel, device, suite, *narrowing, exits):
        where = ["--plugin", HERE / "planted.so", "--kernel", kernel, "--device", device]
        return self.rows("run", ROOT / f"suites/{suite}.yaml", *narrowing, *where, exits=exits)

    def cases_of(self, suite):
        if suite not in SHIPPED:
            rows = self.rows("plan", ROOT / f"suites/{suite}.yaml", "--device", "sim:8.0")
            SHIPPED[suite] = [row["case"] for row in rows]
        return SHIPPED[suite]

    def test_there_are_at_least_twenty_bugs(self):
        self.assertGreaterEqual(len(BUGS), 20)

    def test_modules_rebuilt_with_no_edit_pass(self):
        for control in CONTROLS:
            with self.subTest(control[0]):
                self.run_mutant(*control, exits=0)

    def test_no_swizzle_is_right_but_has_bank_conflicts(self):
        case = ["run", "op=prefill", "--device", "sim:8.0"]
        [real] = self.rows(*case)
        [changed] = self.rows(*case, "--plugin", HERE / "unswizzled.so")
        self.assertEqual((changed["kernel"], changed["status"]), (real["kernel"], "pass"))
        self.assertEqual(real["counters"]["shared_bank_conflicts"], 0)
        counters = changed["counters"]
        self.assertGreater(counters["shared_bank_conflicts"], counters["shared_wavefronts"] / 2)

    def test_a_models_crossing_cases_catch_a_span_that_is_off_by_one(self):
        plain = {"num_hidden_layers": 4, "num_attention_heads": 4, "head_dim": 64}
        latent = {"kv_lora_rank": 512, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64}
        for bug, keys in [
            ("window_one_too_wide", {"sliding_window": 1024}),
            ("chunk_sees_key_before", {"attention_chunk_size": 8192}),
            ("sparse_last_index_dropped", latent | {"index_topk": 2048, "index_head_dim": 128}),
        ]:
            with self.subTest(bug):
                device = next(line[1] for line in BUGS if line[0] == bug)
                where = ["--plugin", HERE / "planted.so", "--kernel", bug, "--device", device]
                config = self.write("config.json", json.dumps(plain | keys))
                rows = self.rows("run", "--model", config, *where, exits=1)
                wrong = [row["case"] for row in rows if row["status"] == "wrong"]
                self.assertIn("edges", [case["inputs"] for case in wrong if case["kv_len"] > 1024])


def check(bug):
    def test(self):
        rows = self.run_mutant(*bug, exits=1)
        row = next(row for row in rows if row["status"] in ("wrong", "fault"))
        self.assertNotIn(row["fault"], ("crash", "unsupported-arch", "launch-limit"))
        self.assertIn(row["case"], self.cases_of(bug[2]))
        print(bug[0], row["fault"] or "wrong", row["name"], sep=": ", flush=True)

    return test


for planted in BUGS:
    setattr(PlantedTest, f"test_{planted[0]}", check(planted))
