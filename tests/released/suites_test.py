"""Users' baselines name the cases of release 0.1.0's suites, so those suites may only grow."""

import json

from tests.cli import ROOT, CliTest

RELEASED = ROOT / "tests/released"
ON = ("--device", "sim:8.0")


class SuitesTest(CliTest):
    def cases(self, suite, *arguments):
        rows = self.rows("plan", suite, *arguments, *ON, exits=None)
        return {(row["key"], row["name"]) for row in rows}

    def assert_only_grown(self, name, *arguments):
        with self.subTest(name, arguments=arguments):
            released = self.cases(RELEASED / f"suites/{name}.yaml", *arguments)
            self.assertTrue(released)
            self.assertEqual(released - self.cases(name, *arguments), set())

    def test_every_case_is_still_there(self):
        for name in ("smoke", "full", "known-faults", "models", "bench", "qualify", "tune"):
            self.assert_only_grown(name)

    def test_an_argument_that_set_an_axis_does_not_narrow_now(self):
        for argument in ("dtype=bf16", "scale=0.5", "seed=1", "v_dim=64", "pool_pages=5000"):
            self.assert_only_grown("smoke", argument)
        self.assert_only_grown("smoke", "d_skip=false", "dt_bias=false", "dt_softplus=false")

    def test_the_baseline_of_smoke_still_gates(self):
        baseline = RELEASED / "smoke.jsonl"
        released = [json.loads(line) for line in baseline.read_text().splitlines()]
        self.headroom("run", "smoke", "--strict", *ON)
        # The kernels may have changed since, so only statuses are compared.
        statuses = [{**row, "counters": None, "resources": None} for row in released]
        base = self.write("base.jsonl", "".join(json.dumps(row) + "\n" for row in statuses))
        self.assertEqual(self.json("gate", "--base", base)["compared"], len(released))

        released[0]["counters"]["instructions"] = 1
        findings = self.json("gate", "--base", self.write(base, json.dumps(released[0])), exits=1)
        self.assertIn("instructions", [finding["metric"] for finding in findings["findings"]])
