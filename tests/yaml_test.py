"""Merge keys in suites and policies, and files that are vast in one way or another."""

import itertools
import random

from tests.made_up import HistoryTest, simulated


class YamlTest(HistoryTest):
    def keys(self, text):
        rows = self.rows("plan", self.write("s.yaml", text), "--device", "sim:8.6")
        return list(dict.fromkeys(row["key"] for row in rows))

    def refusal(self, text):
        return self.headroom("plan", self.write("s.yaml", text), exits=2).stderr

    def gate(self, policy, exits):
        """On a history in which the instructions grew by a tenth."""
        if not self.db.exists():
            self.store([simulated()], label="base")
            self.store([simulated(instructions=1100)], label="head")
        sides = ("--base", "base", "--head", "head")
        return self.headroom("gate", *sides, "--policy", self.write("p.yaml", policy), exits=exits)


class MergeTest(YamlTest):
    def test_own_keys_win_and_then_the_first_source(self):
        suite = """
sweeps:
  - &wide {op: prefill, head_dim: 128, q_len: 7}
  - &long {Q-Len: 9, <<: *wide, batch: 2}
  - {<<: [{head_dim: 256}, *long, *wide], each: [&row {seed: 5}, {<<: *row, batch: 3}]}
"""
        expected = [
            "op=prefill head_dim=128 q_len=7",
            "op=prefill batch=2 head_dim=128 q_len=9",
            "op=prefill batch=2 head_dim=256 q_len=9 seed=5",
            "op=prefill batch=3 head_dim=256 q_len=9 seed=5",
        ]
        self.assertEqual(self.keys(suite), expected)

    def test_anchors_may_be_defined_under_a_key_of_their_own(self):
        for holder in [
            "defaults: &d {op: decode}",
            "shapes: {small: &d {op: decode}}",
            "shapes: [&d {op: decode}]",
            "x-shapes: [&d {op: decode}, &unused {op: prefill}]",
        ]:
            self.assertEqual(
                self.keys(holder + "\nsweeps: [{<<: *d, batch: 2}]"), ["op=decode batch=2"]
            )

    def test_a_misspelt_key_is_not_taken_for_a_definition(self):
        suite = "sweep: [&d {op: decode}, {op: prefill}]\nsweeps: [*d]"
        self.assertIn("s.yaml:1: unknown key 'sweep'", self.refusal(suite))
        self.assertIn("unknown section", self.gate("acepted: &a [{metric: time}]", exits=2).stderr)

    def test_a_bad_merge_names_its_line(self):
        for sweep, message in [
            ("- op: decode\n  <<: 5\n  batch: 2", "s.yaml:3: << takes a mapping"),
            ("- <<: {op: decode}\n  <<: {batch: 2}", "s.yaml:3: << is given twice"),
            ("- &a\n  <<: *a", "s.yaml:3: *a needs a whole &a before it"),
            ("- op: decode\n  '<<': {batch: 2}", "s.yaml:3: << must be a single value"),
            ("- op: decode\n  <<: {batch: 2, batch: 3}", "s.yaml:3: batch is given twice"),
            ('- op: "decode\\0d"', "s.yaml:2: a value holds a NUL"),
        ]:
            self.assertIn(message, self.refusal("sweeps:\n" + sweep))

    def test_a_policys_rules_merge(self):
        policy = "usual: &u {metric: instructions, percent: 5, reason: bounds}\naccepted:\n- "
        self.gate(policy + "{<<: *u}", exits=1)
        self.assertIn("bounds", self.gate(policy + "{<<: *u, percent: 15}", exits=0).stdout)


class VastTest(YamlTest):
    def test_what_is_past_a_limit_is_refused_as_a_suite_and_as_a_policy(self):
        laughs = "x-0: &a0 [1, 1]\n"
        laughs += "".join(f"x-{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 80))
        chain = "x-0: &a0 {k0: 1}\n"
        chain += "".join(f"x-{i}: &a{i} {{<<: *a{i - 1}, k{i}: 1}}\n" for i in range(1, 20000))
        for text, message in [
            ("accepted: " + "[" * 200000 + "]" * 200000, "nested more than 12 deep"),
            ("{a: " * 200000, "nested more than 12 deep"),
            ("- " * 200000, "nested more than 12 deep"),
            (laughs, "more than 4194304 values"),
            (f"x-a: &a {'y' * 500000}\nx-b: [{'*a, ' * 100000}]", "more than 4194304 values"),
            (chain, "more than 64 keys"),
            ("".join(f"%TAG !{i}! x\n" for i in range(50000)) + "---\n", "more than 100 %TAG"),
        ]:
            with self.subTest(text[:20]):
                self.assertIn(message, self.refusal(text))
                self.assertIn(message, self.gate(text, exits=2).stderr)

    def test_many_anchors(self):
        anchors = "x-all: [" + "".join(f"&a{i} {i}, " for i in range(40000)) + "]\n"
        suite = anchors + "sweeps: {op: decode, seed: [*a7, *a39999]}"
        self.assertEqual(self.keys(suite), ["op=decode seed=7", "op=decode seed=39999"])
        self.gate(anchors + "accepted: [{metric: instructions, percent: *a15, reason: x}]", exits=0)

    def test_many_exclusions_against_many_cases(self):
        seeds = range(2, 50003)
        product, each = f"seed: {list(seeds)}", f"each: {[{'seed': seed} for seed in seeds]}"
        for cases, rows in [
            (product, [{"seed": seed} for seed in seeds[1:]]),
            (each, [{"seed": [seed, seed + 10**6], "batch": 1} for seed in seeds[1:]]),
            (product, [{"seed": list(seeds[1:])}]),
        ]:
            suite = f"sweeps: {{op: prefill, {cases}, exclude: {rows}}}"
            self.assertEqual(self.keys(suite), ["op=prefill seed=2"])

    def test_rows_and_lists_that_multiply_without_making_cases_are_refused(self):
        seeds = list(range(20000))
        rows = [{"batch": [1, 2, 3], "seed": [10**6 + seed, 10**7]} for seed in seeds]
        overruling = [{"seed": seed} for seed in seeds]
        for more in (f"exclude: {rows}", f"each: {overruling}"):
            self.assertIn("steps", self.refusal(f"sweeps: {{op: prefill, seed: {seeds}, {more}}}"))

    def test_exclusions_drop_exactly_the_cases_that_match_a_row(self):
        axes = {"batch": [1, 2, 3], "q_len": [5, 6, 7], "scale": [0.1, 0.3, 1.7], "seed": [4, 5, 6]}
        cases = [
            dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
        ]
        draw = random.Random(1)
        for _ in range(20):
            rows = [
                {
                    name: draw.sample(axes[name], draw.randint(1, 2))
                    for name in draw.sample(list(axes), draw.randint(2, 4))
                }
                for _ in range(5)
            ]
            kept = [
                "op=prefill "
                + " ".join(
                    f"{name}={value}"
                    for name, value in case.items()
                    if (name, value) != ("batch", 1)
                )
                for case in cases
                if not any(all(case[name] in row[name] for name in row) for row in rows)
            ]
            sweep = axes | {"op": "prefill", "exclude": [*rows, {"op": "decode"}]}
            self.assertCountEqual(self.keys(f"sweeps: {sweep}"), kept)
