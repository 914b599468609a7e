"""What the gate finds, which runs it compares, and what it writes."""

import json
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

from tests.gate_case import GateCase
from tests.made_up import HOSTILE, noisy, simulated, timed


class FindingsTest(GateCase):
    def test_work_that_moves_to_tensor_memory_is_no_finding(self):
        before, after = simulated(), simulated()
        before["counters"] |= {"tensor_flops": 4096, "tcgen05_flops": 0}
        after["counters"] |= {"tensor_flops": 4096, "tcgen05_flops": 4096}
        self.assertEqual(self.between([before], [after], exits=0)["findings"], [])
        self.store([after])
        with closing(sqlite3.connect(self.db)) as db:
            stored = db.execute("SELECT tcgen05_flops FROM results").fetchall()
        self.assertEqual(stored, [(4096,)])

    def test_each_kind_of_finding(self):
        outcome = self.between(
            [simulated(d) for d in range(1, 9)],
            [
                simulated(1, status="wrong"),
                simulated(2, status="not-built", kernel=None, reason="use --head_dims"),
                simulated(4, shared_bank_conflicts=1),
                simulated(5, spill_bytes=4),
                simulated(6, instructions=1010, registers=101),
                simulated(7, instructions=800),
                simulated(8, registers=120),
                simulated(9),
            ],
            exits=1,
        )
        expected = ["broke", "lost", "lost", "counter", "resource", "resource"]
        names = [f"prefill d{d} kv1" for d in (1, 2, 3, 4, 5, 8)]
        findings = sorted(outcome["findings"], key=lambda finding: finding["name"])
        self.assertEqual(self.kinds(findings), list(zip(expected, names, strict=True)))
        details = [finding["detail"] for finding in findings]
        self.assertEqual(details[1:3], ["pass -> not-built: use --head_dims", "pass -> missing"])
        self.assertEqual(self.kinds(outcome["improvements"]), [("counter", "prefill d7 kv1")])

    def test_only_a_new_failure_is_a_finding(self):
        wrong = simulated(128, status="wrong")
        self.between([simulated(), wrong], [simulated(), wrong], exits=0)
        self.between([simulated()], [simulated(), wrong], exits=1)
        fixed = self.between([wrong], [simulated(128)], exits=0)["improvements"]
        self.assertEqual(fixed[0]["kind"], "fixed")

    def test_a_dropped_architecture_is_lost_but_another_card_is_not(self):
        self.between([simulated(), simulated(cc="9.0")], [simulated()], exits=1)
        self.between([timed(), timed(device_name="Other")], [timed()], exits=0)

    def test_nothing_comparable_is_no_verdict(self):
        refused = simulated(status="unsupported")
        for base, head in [
            (timed(), timed("other")),
            (timed(), timed(device_name="Other", time_us=900)),
            (timed(), timed(timing={"mode": "graph"}, time_us=900)),
            (simulated(), simulated(cc="9.0")),
            (simulated(), simulated(status="unchecked")),
            (refused, refused),
        ]:
            self.assertEqual(self.between([base], [head], exits=3)["findings"], [])

    def test_five_percent_is_found_and_one_percent_is_not(self):
        self.store(*map(noisy, range(10)), label="base")
        self.store(*(noisy(s, slow={3: 1.05, 4: 1.01, 5: 0.9}) for s in (11, 12, 13)), label="head")
        for arguments in (["--base", "base", "--head", "head"], []):
            outcome = self.gate(*arguments, exits=1)
            self.assertEqual(self.kinds(outcome["findings"]), [("slower", "case 3")])
            self.assertEqual(self.kinds(outcome["improvements"]), [("faster", "case 5")])
            self.assertEqual((outcome["base"]["runs"], outcome["head"]["runs"]), (10, 3))

    def test_one_slow_head_run_is_no_alarm(self):
        self.store(*map(noisy, range(10)), label="base")
        self.store(
            noisy(11), noisy(12, slow=dict.fromkeys(range(20), 1.5)), noisy(13), label="head"
        )
        self.gate(exits=0)

    def test_single_runs_say_what_they_could_see_and_catch_a_gross_change(self):
        outcome = self.between(noisy(1), noisy(2, slow={0: 1.05}), exits=0)
        self.assertIn(f"about {outcome['detectable_percent']:.0f}% or more", outcome["notes"][0])
        slow = dict.fromkeys(range(0, 20, 2), 1.5)
        self.assertEqual(len(self.between(noisy(1), noisy(2, slow=slow), exits=1)["findings"]), 10)
        self.between([timed()], [timed(time_us=130)], exits=1)


class BaselineTest(GateCase):
    def test_no_database_or_one_run_is_no_verdict(self):
        self.gate(exits=3)
        self.assertFalse(self.db.exists())
        self.store([simulated()], label="only")
        self.assertIn("no baseline", self.gate(exits=3)["reason"])
        self.gate("--base", "only", exits=3)
        self.assertIn("'typo'", self.gate("--base", "typo", exits=3)["reason"])

    def test_the_default_is_the_nearest_ancestor_on_a_like_device(self):
        self.commit("far")
        self.store([simulated(instructions=500), simulated(256)])
        near = self.commit("near")
        self.store([simulated()])
        self.git("checkout", "-qb", "side")
        self.commit("side")
        self.store([simulated(instructions=1)])
        self.git("checkout", "-q", "main")
        self.commit("other device")
        self.store([timed()])
        self.commit("no results")
        self.commit("head")
        self.store([simulated(instructions=1001)])
        self.assertEqual(self.gate(exits=0)["base"]["commit"], near)
        for name in ("HEAD~4", "side", "1"):
            self.gate("--base", name, exits=1)
        self.gate("--base", near[:8], exits=0)

    def test_another_branch_is_never_the_baseline(self):
        self.commit("root")
        self.git("checkout", "-qb", "side")
        self.commit("side")
        self.store([simulated()])
        self.git("checkout", "-q", "main")
        self.store([simulated()])
        self.gate(exits=3)

    def test_uncommitted_work_is_compared_with_its_commit_and_is_no_baseline(self):
        start = self.commit("start")
        self.store([simulated()])
        self.write("tracked", "edited")
        self.store([simulated(instructions=2000)])
        self.assertEqual(self.gate(exits=1)["base"]["commit"], start)
        self.commit("edited")
        self.store([simulated(instructions=2000)])
        self.gate(exits=1)

    def test_another_suite_at_the_ancestor_is_not_lost(self):
        self.commit("base")
        self.store([simulated(run={"suite": "smoke"})], [simulated(256, run={"suite": "full"})])
        self.commit("head")
        self.store([simulated(run={"suite": "smoke"})])
        self.gate(exits=0)

    def test_outside_git_the_previous_run_is_the_baseline(self):
        self.store([simulated(), simulated(128)])
        self.store([simulated()])
        self.assertIn("the earlier run 1", self.gate(exits=1)["base"]["chosen"])
        self.store([simulated()])
        self.gate(exits=0)

    def test_outside_git_repeats_of_the_head_are_not_its_baseline(self):
        self.store(*map(noisy, range(10)), label="base")
        for seed in (11, 12, 13):
            self.store(noisy(seed, slow={3: 1.2}), label="head")
        self.assertEqual(self.gate(exits=1)["base"]["runs"], 10)

    def test_shards_are_one_head(self):
        self.store([simulated(), simulated(128)], label="base")
        shard = {"cases_hash": "h", "shard_count": 2}
        self.store([simulated(run=shard | {"shard_index": 1})])
        self.assertIn("1 of its 2 shards", self.gate("--base", "base", exits=3)["notes"][0])
        self.store([simulated(128, run=shard | {"shard_index": 2})])
        self.gate("--base", "base", exits=0)

    def test_a_text_baseline_is_stable_and_needs_no_history(self):
        texts = []
        for _ in range(2):
            self.store([simulated(), simulated(128)])
            texts.append(self.headroom("export", "--format", "baseline").stdout)
        self.assertEqual(texts[0], texts[1])
        baseline = self.write("baseline.jsonl", texts[0])
        self.gate("--base", baseline, exits=0)
        self.db.unlink()
        self.store([simulated(), simulated(128, shared_bank_conflicts=8)])
        self.assertEqual(len(self.gate("--base", baseline, exits=1)["findings"]), 1)
        self.assertEqual(len(self.json("runs")["runs"]), 1)

    def test_a_text_baseline_keeps_timed_runs_apart(self):
        self.store(*map(noisy, range(10)), label="base")
        self.headroom("export", "base", "--format", "baseline", "--out", "baseline.jsonl")
        self.store(noisy(11, slow={0: 1.1}))
        self.assertEqual(self.gate("--base", "baseline.jsonl", exits=1)["base"]["runs"], 10)


class PolicyTest(GateCase):
    def under(self, policy, instructions, exits):
        base = [simulated(), simulated(128)]
        head = [simulated(), simulated(128, instructions=instructions)]
        return self.between(base, head, "--policy", self.write("gate.yaml", policy), exits=exits)

    def test_thresholds_apply_to_the_cases_that_they_match(self):
        rule = "thresholds:\r\n- {metric: Instructions, name: '%s', percent: %s, reason: x}\r\n"
        self.under(rule % ("* d128 *", "20%"), 1100, exits=0)
        self.under(rule % ("* d64 *", 20), 1100, exits=1)
        self.under(rule % ("* d128 *", 0), 1001, exits=1)
        self.under(rule % ("* d64 *", 0), 1001, exits=0)

    def test_an_accepted_change_has_a_limit_and_shows_its_reason(self):
        rule = "accepted:\n- {metric: instructions, percent: 15, reason: checks bounds}\n"
        self.assertIn("checks bounds", self.under(rule, 1100, exits=0)["accepted"][0]["detail"])
        self.under(rule, 1200, exits=1)
        self.assertIn("gate.yaml:2 accepts", self.under(rule, 1000, exits=0)["notes"][0])

    def test_the_default_policy_is_read(self):
        (self.folder / "results").mkdir()
        self.write("results/gate.yaml", "accepted: [{metric: coverage, reason: retired}]")
        self.between([simulated(), simulated(128)], [simulated()], exits=0)

    def test_a_bad_policy_names_its_line(self):
        for text, cause in [
            ("accepted:\n- metric: time\n", ":2: the rule needs a 'reason'"),
            ("accepted:\n- reason: x\n  metric: tme\n", ":3: unknown metric 'tme'; did you mean"),
            ("thresholds:\n- {metric: time, reason: x, percent: -1}", ":2: '-1' is not a perc"),
            ("thresholds:\n- {metric: time, reason: x}", "needs a 'percent'"),
            ("threshold: []", ":1: unknown section"),
            ("accepted: [", "not valid YAML"),
        ]:
            done = self.headroom("gate", "--policy", self.write("gate.yaml", text), exits=2)
            self.assertIn(cause, done.stderr)


class OutputTest(GateCase):
    def test_hostile_text_stays_text_in_every_output(self):
        name = HOSTILE + "\n\x1b[2J"
        self.store([simulated(name=name)], label=HOSTILE)
        self.store([simulated(name=name, status="wrong", reason=HOSTILE)])
        outputs = ["--json", "g.json", "--junit", "g.xml", "--markdown", "g.md"]
        done = self.headroom("gate", "--base", HOSTILE, *outputs, exits=1)
        self.assertNotIn("\x1b", done.stdout)
        self.assertIn("$ headroom run op=prefill", done.stdout)
        self.assertEqual(
            json.loads((self.folder / "g.json").read_text())["findings"][0]["name"], name
        )
        suite = ElementTree.parse(self.folder / "g.xml").find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("2", "1"))
        self.assertIn(HOSTILE, suite.find("testcase/failure").get("message"))
        markdown = (self.folder / "g.md").read_text()
        self.assertNotRegex(markdown, "[<`@]")
        self.assertEqual({row.count("|") for row in markdown.splitlines() if "|" in row}, {6})
        self.assertFalse((self.folder / "pwned").exists())

    def test_no_baseline_is_an_error_in_junit(self):
        text = self.headroom("gate", "--junit", "-", exits=3).stdout
        self.assertEqual(ElementTree.fromstring(text).find("testsuite").get("errors"), "1")
