"""The head is all that was run of one version of the code, and what it lacks is never a pass."""

import contextlib
import shlex
import sqlite3

from tests.cli import ROOT
from tests.gate_case import GateCase
from tests.made_up import noisy, simulated, timed

GOOD = [simulated(), simulated(128)]
BROKEN = [simulated(), simulated(128, status="wrong")]
SWEEP = ["op=prefill", "q_len=8,16", "--device", "sim:8.0"]
FAULTY = ["--plugin", ROOT / "tests/plugins/faulty.so", "--kernel"]


def shard(index, rows, **about):
    run = {"cases_hash": "h", "shard_index": index, "shard_count": 2} | about
    return [row | {"run": run} for row in rows]


class IncompleteTest(GateCase):
    def interrupt(self, run, kept):
        with contextlib.closing(sqlite3.connect(self.db)) as db, db:
            db.execute("UPDATE runs SET finished_at = NULL WHERE id = ?", [run])
            for table in ("details", "figures"):
                db.execute(f"DELETE FROM {table} WHERE run_id = ? AND position >= ?", [run, kept])

    def test_a_head_that_stopped_before_a_new_case(self):
        self.commit("base")
        self.headroom("run", *SWEEP)
        self.commit("head")
        longer = [SWEEP[0], "q_len=8,16,24", *SWEEP[2:]]
        self.headroom("run", *longer)
        for kept in (2, 1):
            self.interrupt(2, kept)
            outcome = self.gate(exits=3)
            self.assertIn("--resume", outcome["reason"])
            self.assertEqual((outcome["findings"], len(outcome["unchecked"])), ([], 2 - kept))
        self.headroom("export", "2", "--out", "head.jsonl")
        self.gate("--base", "1", "--head", "head.jsonl", exits=3)
        self.headroom("run", *longer)
        self.gate(exits=0)

    def test_a_head_that_stopped_before_any_case(self):
        for name in ("base", "parent", "head"):
            self.commit(name)
            self.headroom("run", *SWEEP)
        self.interrupt(3, 0)
        self.gate(exits=3)

    def test_what_an_unfinished_head_has_broken_is_a_regression(self):
        self.store(GOOD, label="base")
        self.store(shard(1, BROKEN[1:]))
        self.assertIn("lacks shard 2", self.gate(exits=1)["notes"][0])

    def test_a_missing_shard_that_holds_only_new_cases(self):
        self.store(GOOD, label="base")
        self.store(shard(1, GOOD))
        self.assertIn("lacks shard 2", self.gate(exits=3)["reason"])
        self.store(shard(1, GOOD), label="again")
        self.gate("--base", "base", "--head", "2,3", exits=3)

    def test_an_earlier_shard_does_not_fill_in(self):
        for index in (1, 2, 1):
            self.store(shard(index, [GOOD[index - 1]]))
        self.assertIn("lacks shard 2", self.gate(exits=3)["reason"])

    def test_a_retried_shard_of_one_commit_is_enough(self):
        self.commit("base")
        self.store(GOOD)
        self.commit("head")
        for index in (1, 2, 1):
            self.store(shard(index, [GOOD[index - 1]]))
        self.gate(exits=0)

    def test_an_export_that_was_cut_short(self):
        self.headroom("run", *SWEEP)
        rows = self.exported()
        self.assertIn("only 1 of them", self.between(rows[:1], rows[:1], exits=3)["reason"])

    def test_an_unfinished_base_hides_no_loss(self):
        for name in ("whole", "interrupted"):
            self.commit(name)
            self.headroom("run", *SWEEP)
        self.interrupt(2, 1)
        self.commit("head")
        self.headroom("run", *SWEEP)
        self.assertIn("base did not finish", self.gate("--base", "2", exits=3)["reason"])
        self.commit("lost")
        self.store(self.without_run(self.exported("3")[:1]))
        with contextlib.closing(sqlite3.connect(self.db)) as db, db:
            db.execute("DELETE FROM runs WHERE id = 3")
        self.assertEqual([f["kind"] for f in self.gate(exits=1)["findings"]], ["lost"])

    def without_run(self, rows):
        return [row | {"run": None} for row in rows]


class BlankTest(GateCase):
    def test_a_new_case_that_was_only_planned(self):
        head = [timed("a"), timed("b", None, status="planned")]
        outcome = self.between(head[:1], head, exits=3)
        self.assertEqual(self.kinds(outcome["unchecked"]), [("unchecked", "b")])

    def test_times_that_the_head_lacks(self):
        base = [timed("a"), timed("b")]
        for blank in ({"time_us": None}, {"time_us": 0}, {"timing": {"mode": "graph"}}):
            a, b = (timed(name, status="pass") | blank for name in "ab")
            self.assertEqual(len(self.between(base, [a, b], exits=3)["unchecked"]), 2)
            outcome = self.between(base, [base[0], b], exits=3)
            self.assertEqual(self.kinds(outcome["unchecked"]), [("unchecked", "b")])
            self.between([a, b], base, exits=3)

    def test_counters_or_resources_that_the_head_lacks(self):
        for blank, metric in [
            ({"counters": None}, "instructions"),
            ({"counters": {}}, "instructions"),
            ({"resources": None}, "shared_bytes"),
            ({"registers": None}, "registers"),
            ({"shared_wavefronts": None}, "shared_wavefronts"),
            ({"shared_bank_conflicts": None}, "shared_bank_conflicts"),
            ({"resources": {"registers": 100, "spill_bytes": 0}}, "shared_bytes"),
        ]:
            outcome = self.between([simulated()], [simulated(**blank)], exits=3)
            self.assertEqual([item["metric"] for item in outcome["unchecked"]], [metric])
            self.assertEqual(outcome["improvements"], [])
            self.between([simulated(**blank)], [simulated()], exits=0)
        bare = simulated(counters=None, resources=None)
        self.assertEqual(len(self.between([simulated()], [bare], exits=3)["unchecked"]), 2)

    def test_any_one_figure_is_enough_to_compare(self):
        for group, metric in [("counters", "shared_wavefronts"), ("resources", "spill_bytes")]:
            bare = simulated(counters=None, resources=None)
            self.between([bare | {group: {metric: 100}}], [bare | {group: {metric: 200}}], exits=1)

    def test_the_policy_or_the_next_commit_accepts_it(self):
        policy = self.write("gate.yaml", "accepted: [{metric: coverage, reason: untimed}]")
        blank = [timed(time_us=None, status="pass")]
        self.between([timed()], blank, "--policy", policy, exits=0)
        for rows, exits in [([timed()], 3), (blank, 3), (blank, 0)]:
            self.commit(str(self.file_count))
            self.store(rows)
            self.gate(exits=exits)


class StaleTest(GateCase):
    def setUp(self):
        super().setUp()
        for name in ("base", "parent"):
            self.parent = self.commit(name)
            self.store(GOOD)

    def test_a_commit_with_no_run(self):
        self.commit("does not build")
        self.assertIn("--head 2", self.gate(exits=3)["reason"])
        self.gate("--base", "1", exits=3)
        self.gate("--base", self.lines(GOOD), exits=3)
        self.assertIn(self.parent[:10], self.gate("--head", "2", exits=0)["notes"][0])

    def test_an_edit_with_no_run(self):
        self.write("tracked", "does not build")
        self.assertIn("tracked was changed", self.gate(exits=3)["reason"])
        self.store(GOOD)
        self.gate(exits=0)

    def test_an_edit_after_which_only_one_of_two_devices_ran(self):
        self.commit("two devices")
        self.store(GOOD)
        self.store([simulated(cc="9.0")])
        self.edit("a")
        self.store([simulated(cc="9.0")])
        self.edit("b")
        self.store(GOOD)
        self.assertIn("tracked was changed", self.gate(exits=3)["reason"])
        self.store([simulated(cc="9.0")])
        self.gate(exits=0)

    def test_an_edited_policy_needs_no_new_run(self):
        self.write("my policy.yaml", "accepted: []")
        self.git("add", "my policy.yaml")
        self.gate("--policy", "my policy.yaml", exits=0)
        self.gate(exits=3)

    def test_a_later_run_of_another_branch_is_not_the_head(self):
        self.commit("broken")
        self.store(BROKEN)
        self.git("checkout", "-qb", "other", self.parent)
        self.commit("other")
        self.store(GOOD)
        self.git("checkout", "-q", "main")
        self.gate(exits=1)


class SeveralRunsTest(GateCase):
    def test_every_device_suite_and_try_of_a_commit_is_read(self):
        wrong = {"status": "wrong"}
        for other in ({"cc": "9.0"}, {"head_dim": 128, "run": {"suite": "full"}}, {}):
            self.commit(f"base {other}")
            self.store([simulated()])
            self.store([simulated(**other)])
            self.commit(f"head {other}")
            self.store([simulated(**other, **wrong)], label="first job")
            self.store([simulated()], label="second job")
            self.assertEqual(self.gate(exits=1)["head"]["runs"], 2)

    def test_two_devices_outside_git(self):
        for cc, status in [("8.0", "pass"), ("9.0", "pass"), ("8.0", "wrong"), ("9.0", "pass")]:
            self.store([simulated(cc=cc, status=status)])
        self.assertEqual(self.gate(exits=1)["compared"], 2)

    def test_a_loss_on_one_of_two_devices(self):
        self.commit("base")
        self.store(GOOD)
        self.store([simulated(cc="9.0"), simulated(128, cc="9.0")])
        self.commit("head")
        self.store([simulated(cc="9.0")])
        self.store(GOOD)
        self.assertEqual([f["kind"] for f in self.gate(exits=1)["findings"]], ["lost"])

    def test_each_suite_has_its_own_nearest_base(self):
        full = [simulated(d, run={"suite": "full"}) for d in (128, 256)]
        smoke = [simulated(run={"suite": "smoke"})]
        self.commit("nightly")
        self.store(full)
        for day in range(21):
            self.commit(str(day))
            self.store(smoke)
        self.store(full[:1])
        self.assertEqual(self.kinds(self.gate(exits=1)["findings"]), [("lost", "prefill d256 kv1")])

    def test_repeats_of_a_commit_are_timed_together(self):
        self.commit("base")
        self.store(*map(noisy, range(10)))
        self.commit("head")
        for seed in (11, 12, 13):
            self.store(noisy(seed, slow={3: 1.1}))
        self.assertEqual(self.gate(exits=1)["head"]["runs"], 3)

    def test_a_labelled_base_on_the_same_commit_is_not_the_head(self):
        self.commit("only")
        self.store(GOOD, label="before")
        self.store(BROKEN, label="first try")
        self.gate("--base", "before", exits=1)
        self.store(GOOD, label="second try")
        self.gate("--base", "before", exits=0)


class UnchangedCodeTest(GateCase):
    def test_a_dropped_device_is_lost_once(self):
        self.commit("both")
        self.store([simulated(), simulated(cc="9.0")], label="ci")
        for exits in (1, 0, 0):
            self.commit(str(self.file_count))
            self.store([simulated()], label="ci")
            self.gate(exits=exits)
        self.gate("--base", "ci", exits=0)

    def test_an_uncommitted_fix_under_the_broken_label(self):
        self.commit("base")
        self.store(GOOD, label="base")
        self.commit("broken")
        for edit, rows, exits in [
            (None, BROKEN, 1),
            ("a", GOOD, 0),
            ("b", BROKEN, 1),
            ("c", GOOD, 0),
        ]:
            if edit:
                self.write("tracked", edit)
            self.store(rows, label="pr")
            self.gate("--base", "base", "--head", "pr", exits=exits)
            self.gate("--base", "base", exits=exits)

    def test_uncommitted_repeats_under_one_label_are_timed_together(self):
        self.commit("base")
        self.store(*map(noisy, range(10)))
        self.write("tracked", "edit")
        for seed in (11, 12, 13):
            self.store(noisy(seed, slow={3: 1.1}), label="pr")
        self.assertEqual(self.gate("--head", "pr", exits=1)["head"]["runs"], 3)

    def test_times_from_before_an_edit_are_left_out_under_one_label(self):
        self.commit("base")
        self.store(*map(noisy, range(10)))
        for edit, count, factor, exits in [("a", 4, 1, 0), ("b", 3, 1.1, 1), ("c", 1, 1, 0)]:
            self.edit(edit)
            for seed in range(count):
                self.store(noisy(11 + seed, slow={3: factor}), label="pr")
            self.assertEqual(self.gate("--head", "pr", exits=exits)["head"]["runs"], count)

    def test_a_fix_replaces_a_broken_run_of_other_cases_or_options(self):
        self.commit("base")
        self.headroom("run", *SWEEP)
        for edit, options, exits in [("a", [*FAULTY, "zeros,prefill_mma"], 1), ("b", [], 0)]:
            self.edit(edit)
            self.headroom("run", *SWEEP, *options, "--label", "pr", exits=exits)
            self.gate("--head", "pr", exits=exits)
            self.gate(exits=exits)

    def test_shards_with_labels_of_their_own(self):
        for in_git in (False, True):
            self.db.unlink(missing_ok=True)
            for side in ("base", "head"):
                if in_git:
                    self.commit(side)
                files = [f"{side}-{in_git}-{index}.db" for index in (1, 2)]
                for index, file in enumerate(files, 1):
                    part = ["--shard", f"{index}/2", "--label", f"{side}-{index}", "--db", file]
                    self.headroom("run", *SWEEP, *part)
                self.headroom("merge", *files)
            for names in ([], ["--head", "head-1"], ["--base", "base-2"]):
                self.assertEqual(self.gate(*names, exits=0)["compared"], 2)

    def reproduce(self, row, exits=0):
        self.headroom(*shlex.split(row["reproducer"])[1:], exits=exits)

    def test_a_reproducer_is_not_the_head(self):
        for in_git in (False, True):
            self.db.unlink(missing_ok=True)
            for side in ("base", "head"):
                if in_git:
                    self.commit(side)
                rows = self.rows("run", *SWEEP)
                self.reproduce(rows[0])
                self.reproduce(rows[1])
                self.headroom("export", "--format", "baseline", "--out", f"{side}.jsonl")
            for names in ([], ["--base", "1"], ["--base", "base.jsonl"]):
                self.assertEqual(self.gate(*names, exits=0)["compared"], 2)

    def test_a_reproducer_does_not_hide_a_failure(self):
        self.store([simulated()], label="base")
        rows = self.rows("run", *SWEEP)
        self.store([row | {"status": "wrong"} for row in rows[:1]] + rows[1:])
        self.reproduce(rows[1])
        self.gate(exits=1)

    def test_a_shrunk_old_failure_is_no_new_one(self):
        for side in ("base", "head"):
            self.commit(side)
            cases = ["op=prefill", "q_len=8,72", "--device", "sim:8.0"]
            self.headroom("run", *cases, *FAULTY, "no_mask_past_70", exits=1)
        self.headroom("run", cases[0], "q_len=71", *cases[2:], *FAULTY, "no_mask_past_70", exits=1)
        self.gate(exits=0)

    def test_an_edit_with_only_a_reproducer_run_is_no_verdict(self):
        self.commit("base")
        rows = self.rows("run", *SWEEP)
        self.write("tracked", "edit")
        self.reproduce(rows[0])
        self.assertEqual(len(self.gate(exits=3)["unchecked"]), 1)
