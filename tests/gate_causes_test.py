"""Findings are grouped by cause, and each comes with a command that shows it."""

import itertools
import json
import random
import re
import shlex
from xml.etree import ElementTree

from tests.cli import ROOT
from tests.gate_case import GateCase
from tests.made_up import HOSTILE, simulated, timed

FAULTY = ["--plugin", ROOT / "tests/plugins/faulty.so", "--kernel"]
AXES = {"head_dim": (64, 128), "window": (0, 16, 17), "q_len": (8, 64, 100, 300)}


def sweep(change=lambda case: {}):
    """48 made-up rows. `change` gives the keys to replace in a case's row."""
    rows = []
    for cc, *values in itertools.product(("8.0", "9.0"), *AXES.values()):
        case = {"op": "prefill"} | dict(zip(AXES, values, strict=True))
        key = " ".join(f"{axis}={value}" for axis, value in case.items() if value)
        own = {"name": key, "key": key, "case": case, "flops": case["head_dim"] * case["q_len"]}
        rows.append(simulated(cc=cc, **own, **change(case | {"cc": cc})))
    return rows


def wrong_if(test):
    return sweep(lambda case: {"status": "wrong"} if test(case) else {})


class GroupingTest(GateCase):
    def causes(self, head, *arguments):
        outcome = self.between(sweep(), head, *arguments, exits=1)
        numbers = {finding["cause"] for finding in outcome["findings"]}
        self.assertEqual(numbers, set(range(len(outcome["causes"]))))
        return outcome["causes"]

    def test_the_conditions_that_set_the_findings_apart(self):
        for test, where in [
            (lambda c: c["window"] == 17, "window=17"),
            (lambda c: c["window"] == 0, "window=0"),
            (lambda c: c["window"] != 0, "window=16,17"),
            (lambda c: c["q_len"] > 8, "q_len>=64"),
            (lambda c: c["cc"] == "9.0", "device=sim:9.0"),
            (lambda c: c["window"] == 17 and c["head_dim"] == 128, "window=17 and head_dim=128"),
            (lambda c: True, None),
        ]:
            head = wrong_if(test)
            (cause,) = self.causes(head)
            count = sum(row["status"] == "wrong" for row in head)
            self.assertEqual(
                (cause["where"], cause["results"], cause["unaffected"]), (where, count, 0)
            )

    def test_the_example_is_the_smallest_case(self):
        (cause,) = self.causes(wrong_if(lambda c: c["q_len"] > 8)[::-1])
        self.assertRegex(cause["example"]["name"], "head_dim=64 .*q_len=64")

    def test_a_condition_that_is_not_the_whole_story_says_so(self):
        head = wrong_if(lambda c: c["window"] == 17 and c["q_len"] == 64)
        next(row for row in head if row["status"] == "wrong")["status"] = "pass"
        (cause,) = self.causes(head)
        self.assertEqual((cause["results"], cause["unaffected"]), (3, 1))
        self.assertIn("but not 1 other there", cause["summary"])

    def test_a_bug_that_shows_in_only_some_of_its_cases_is_one_cause(self):
        for seed in range(10):
            head = wrong_if(lambda c: c["window"] == 17)
            for row in random.Random(seed).sample([r for r in head if r["status"] == "wrong"], 6):
                row["status"] = "pass"
            (cause,) = self.causes(head)
            self.assertIn("window=17", cause["where"])

    def test_a_list_of_the_cases_themselves_is_no_condition(self):
        base = [simulated(d) for d in range(1, 41)]
        head = [simulated(d, status="wrong" if d % 13 == 1 else "pass") for d in range(1, 41)]
        (cause,) = self.between(base, head, exits=1)["causes"]
        self.assertEqual(cause["summary"], "4 results of prefill, but not 36 others")

    def test_two_bugs_are_two_causes(self):
        causes = self.causes(wrong_if(lambda c: c["window"] == 17 or c["q_len"] == 300))
        self.assertEqual({cause["where"] for cause in causes}, {"window=17", "q_len=300"})

    def test_other_kinds_of_failure_are_other_causes(self):
        kinds = {16: {"status": "fault", "fault": "out-of-bounds"}, 17: {"status": "wrong"}}
        causes = self.causes(sweep(lambda c: kinds.get(c["window"], {})))
        self.assertEqual({cause["where"] for cause in causes}, {"window=16", "window=17"})

    def test_counters_that_grow_together_are_one_cause(self):
        grown = {"instructions": 1100, "shared_wavefronts": 1000}
        (cause,) = self.causes(sweep(lambda c: grown if c["head_dim"] == 128 else {}))
        self.assertEqual((cause["where"], cause["results"]), ("head_dim=128", 24))
        self.assertIn("--beside instructions=1000", cause["reproducer"])
        self.assertIn("--beside shared_wavefronts=500", cause["reproducer"])

    def test_a_lost_device_is_one_cause(self):
        (cause,) = self.causes(sweep()[:24])
        self.assertEqual((cause["kind"], cause["where"]), ("lost", "device=sim:9.0"))

    def test_an_accepted_change_is_neither_a_finding_nor_evidence(self):
        policy = self.write("p.yaml", "accepted: [{metric: status, device: '*9.0', reason: known}]")
        (cause,) = self.causes(wrong_if(lambda c: c["window"] == 17), "--policy", policy)
        self.assertEqual((cause["where"], cause["results"]), ("window=17", 8))

    def test_other_tools_benchmarks_are_listed_one_by_one(self):
        base = [timed(f"case {i}") for i in range(30)]
        head = [timed(f"case {i}", 400 if i < 5 else 100) for i in range(30)]
        causes = self.between(base, head, exits=1)["causes"]
        self.assertEqual([cause["summary"] for cause in causes], [f"case {i}" for i in range(5)])

    def test_an_axis_stays_text(self):
        def rows(status):
            return [
                simulated(d, case={"op": "prefill", "mode": HOSTILE if d < 3 else "plain"})
                | {"status": status if d < 3 else "pass"}
                for d in range(1, 5)
            ]

        self.store(rows("pass"))
        self.store(rows("wrong"))
        outcome = self.gate("--markdown", "g.md", "--junit", "g.xml", exits=1)
        self.assertEqual(outcome["causes"][0]["where"], f"mode={HOSTILE}")
        self.assertNotRegex((self.folder / "g.md").read_text(), "[<`@]")
        self.assertIn(HOSTILE, ElementTree.parse(self.folder / "g.xml").findtext(".//failure"))
        self.headroom("report", "--out", "report")
        self.assertNotIn("<script>alert", (self.folder / "report/index.html").read_text())


class RealKernelTest(GateCase):
    def follow(self, command, exits=0):
        return self.headroom(*shlex.split(command, comments=True)[1:], exits=exits).stdout

    def break_one_window(self, *options):
        cases = ["op=prefill", "q_len=19,20,24", "q_heads=1", "head_dim=16,32", "window=0,16,17"]
        run = ["run", *cases, "--device", "sim:8.0,sim:8.6", *FAULTY, "wrong_window"]
        self.commit("base")
        self.headroom(*run)
        self.headroom("export", "--format", "baseline", "--out", "base.jsonl")
        self.env["WRONG_WINDOW"] = "17"
        commit = self.commit("head")
        self.headroom(*run, *options, exits=1)
        return commit

    def test_one_wrong_window_is_one_entry_in_every_output(self):
        commit = self.break_one_window("--shrink")
        outputs = ["--json", "g.json", "--junit", "g.xml", "--markdown", "g.md"]
        text = self.headroom("gate", *outputs, exits=1).stdout
        outcome = json.loads((self.folder / "g.json").read_text())
        (cause,) = outcome["causes"]
        self.assertEqual((len(outcome["findings"]), cause["commit"]), (12, commit))
        self.assertRegex(cause["shrunk"]["key"], r"head_dim=8 .*window=17")
        self.assertIn("wrong", self.follow(cause["reproducer"], exits=1))

        self.headroom("report", "--out", "report")
        page = (self.folder / "report/index.html").read_text()
        failures = ElementTree.parse(self.folder / "g.xml").findall(".//failure")
        self.assertEqual(len(failures), 12)
        markdown = (self.folder / "g.md").read_text()
        for shown in (text, markdown, page, *(failure.text for failure in failures)):
            self.assertEqual(shown.count("12 results of prefill, only where window=17"), 1)
            self.assertIn(f"commit {commit[:12]}", shown)
            self.assertIn(cause["shrunk"]["reproducer"], shown)
        for shown in (text, markdown):
            self.assertEqual(shown.count("pass -> wrong"), 1)

        self.headroom("merge", self.db, "--db", "all.db")
        (cause,) = self.gate("--db", "all.db", "--base", "base.jsonl", exits=1)["causes"]
        self.assertEqual(cause["where"], "window=17")
        self.assertIn("head_dim=8 ", cause["shrunk"]["key"])

    def test_the_printed_command_shrinks_it_for_the_next_gate(self):
        self.break_one_window()
        (cause,) = self.gate(exits=1)["causes"]
        self.assertIsNone(cause["shrunk"])
        self.assertIn("smallest case", self.follow(cause["reproducer"], exits=1))
        (cause,) = self.gate(exits=1)["causes"]
        self.assertEqual(cause["results"], 12)
        self.assertIn("head_dim=8 ", cause["shrunk"]["key"])

    def test_a_reproducer_prints_the_counter_beside_the_bases(self):
        (row,) = self.rows("run", "op=prefill", "q_len=8", "--device", "sim:8.0")
        now = row["counters"]["instructions"]
        row["counters"]["instructions"] = now // 2
        row["resources"]["shared_bytes"] = 16
        outcome = self.gate("--base", self.lines([row]), exits=1)
        lines = {
            "instructions": f"instructions: base {now // 2}, here {now} (+100.0%)",
            "shared_bytes": "shared_bytes: base 16, here ",
        }
        self.assertEqual({finding["metric"] for finding in outcome["findings"]}, set(lines))
        for finding in outcome["findings"]:
            self.assertIn(lines[finding["metric"]], self.follow(finding["reproducer"]))
        text = self.headroom("gate", "--base", self.lines([row]), exits=1).stdout
        (command,) = re.findall(r"\$ (.*)", text)
        for line in lines.values():
            self.assertIn(line, self.follow(command))

    def test_another_programs_command_gets_only_a_comment(self):
        head = simulated(instructions=2000, reproducer="make bench")
        (finding,) = self.between([simulated()], [head], exits=1)["findings"]
        self.assertEqual(finding["reproducer"], "make bench # in the base, instructions=1000")

    def test_beside_refuses_or_names_what_it_cannot_use(self):
        run = ["run", "op=prefill", "q_len=8", "--device", "sim:8.0", "--beside"]
        for word, cause in [
            ("instructions", "is not like"),
            ("instructions=-1", "is not like"),
            ("instruction=1", "did you mean 'instructions'"),
        ]:
            self.assertIn(cause, self.headroom(*run, word, exits=2).stderr)
        self.assertFalse(self.db.exists())
        self.assertIn("no passing result", self.headroom(*run, "registers=1@other").stderr)
