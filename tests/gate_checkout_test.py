"""The head is what the checkout holds, and no edit, import or silent job hides its failures."""

import os

from tests.cli import ROOT
from tests.gate_case import GateCase
from tests.made_up import noisy, simulated, timed

SWEEP = ["op=prefill", "q_len=8,16", "--device", "sim:8.0"]
FAULTY = ["--plugin", ROOT / "tests/plugins/faulty.so", "--kernel"]


def job(rows, suite="smoke", **about):
    """Rows that look as if `run` had made them."""
    return [row | {"run": {"suite": suite, "source": "run"} | about} for row in rows]


GOOD = job([simulated(), simulated(128)])
BROKEN = job([simulated(), simulated(128, status="wrong")])
SLOW = job([simulated(), simulated(128, instructions=2000)])
FULL = job([simulated(256)], "full")
HOPPER = job([simulated(cc="9.0")])


class CheckoutCase(GateCase):
    def push(self, *runs):
        self.file_count += 1
        commit = self.commit(str(self.file_count))
        for rows in runs:
            self.store(rows)
        return commit

    def reason(self, *arguments):
        return self.gate(*arguments, exits=3)["reason"]


class UncommittedTest(CheckoutCase):
    def test_an_edit_does_not_excuse_its_commit(self):
        for branch in ("main", "request"):
            for rows in (BROKEN, SLOW):
                self.push()
                self.git("checkout", "-qB", "main")
                base = self.push(GOOD)
                self.git("checkout", "-qB", branch)
                self.push(rows)
                self.write("tracked", "a job's log")
                self.store(rows)
                self.assertEqual(self.gate(exits=1)["base"]["commit"], base)
                self.write("tracked", "the fix")
                self.store(GOOD)
                self.gate(exits=0)

    def test_an_old_failure_or_a_long_gap_is_no_alarm(self):
        self.push(BROKEN)
        for rows in (BROKEN, job([simulated(instructions=2000), simulated(128)])):
            self.push()
            own = self.push(rows)
            self.write("tracked", "edit")
            self.store(rows)
            self.assertEqual(self.gate(exits=0)["base"]["commit"], own)

    def test_a_request_whose_failure_has_only_itself_as_a_base(self):
        self.push()
        self.git("checkout", "-qb", "request")
        self.push(BROKEN)
        self.write("tracked", "edit")
        self.store(BROKEN)
        self.assertIn("no ancestor commit on main", self.reason())

    def test_a_suite_that_failed_before_an_edit_must_run_again(self):
        for edit in (None, "first"):
            self.push(GOOD, FULL)
            self.push()
            if edit:
                self.write("tracked", edit)
            self.store(BROKEN, label=edit or "clean")
            self.write("tracked", "second")
            self.store(FULL, label=edit or "clean")
            self.assertIn("which has failures", self.reason())
            self.assertIn("which has failures", self.reason("--head", edit or "clean"))
            self.store(GOOD)
            self.gate(exits=0)

    def test_discarded_edits_are_not_the_head(self):
        for committed, edited, exits in [(BROKEN, GOOD, 1), (GOOD, BROKEN, 0)]:
            self.push(GOOD)
            self.push()
            self.store(committed, label="pr")
            self.write("tracked", "edit")
            self.store(edited, label="pr")
            self.git("stash", "-q")
            self.gate(exits=exits)
            self.gate("--head", "pr", exits=exits)
            self.git("stash", "pop", "-q")
            self.gate(exits=1 - exits)

    def test_a_commit_that_ran_only_with_edits(self):
        self.push(GOOD)
        self.push()
        self.write("tracked", "fix")
        self.store(GOOD)
        self.git("checkout", "-q", "tracked")
        self.assertIn("no longer has", self.reason())

    def test_contents_count_and_times_do_not(self):
        name = 'a "b" é'
        self.push()
        other = self.write(name, "kernel")
        self.git("add", name)
        self.push()
        self.headroom("run", *SWEEP)
        self.write("tracked", "edit")
        self.headroom("run", *SWEEP)
        older = self.write("older", "other kernel")
        os.utime(older, (1, 1))
        for change in (other.unlink, lambda: older.rename(other), lambda: other.chmod(0o755)):
            change()
            self.assertIn(f"{name} was changed", self.reason())
            self.git("checkout", "-q", name)
        self.write("tracked", "edit")
        self.git("add", "tracked")
        self.gate(exits=0)

    def test_a_second_edit_in_a_submodule(self):
        self.push()
        self.git("clone", "-q", ".", "sub")
        self.git("add", "--no-warn-embedded-repo", "sub")
        self.push()
        self.headroom("run", *SWEEP)
        self.write("sub/tracked", "first")
        self.headroom("run", *SWEEP)
        self.assertIn("Resuming", self.headroom("run", *SWEEP, "--resume").stderr)
        self.write("sub/tracked", "second")
        self.assertIn("sub/tracked was changed", self.reason())
        self.assertIn("Starting anew", self.headroom("run", *SWEEP, "--resume").stderr)
        self.gate(exits=0)

    def test_a_run_that_recorded_no_edits_goes_by_the_files_times(self):
        commit = self.push(GOOD)
        self.edit("first")
        self.store(job(GOOD, commit=commit, dirty=True))
        self.gate(exits=0)
        self.edit("second")
        self.assertIn("tracked was changed", self.reason())

    def test_nor_does_such_a_run_bring_back_earlier_edits(self):
        commit = self.push(GOOD)
        for edit, rows in [("first", BROKEN), ("second", GOOD)]:
            self.edit(edit)
            self.store(rows)
        self.store(job(FULL, "peers", commit=commit, dirty=True))
        self.assertEqual(self.gate(exits=0)["head"]["runs"], 2)


class SilentJobTest(CheckoutCase):
    def test_a_job_that_stored_nothing_is_missed_once(self):
        kernels = [job([simulated(d)], "launch") for d in (8, 16)]
        for kept, missed in [(GOOD, FULL), (GOOD, HOPPER), (GOOD, job([timed()])), kernels]:
            self.db.unlink(missing_ok=True)
            self.push(kept, missed)
            self.push(kept)
            outcome = self.gate(exits=3)
            self.assertIn("lacks a run", outcome["reason"])
            self.assertEqual([item["name"] for item in outcome["unchecked"]], [missed[0]["name"]])
            self.gate("--head", "HEAD", exits=0)
            policy = self.write("gate.yaml", "accepted: [{metric: coverage, reason: retired}]")
            self.gate("--policy", policy, exits=0)
            self.push(kept)
            self.gate(exits=0)

    def test_a_job_may_land_on_another_card(self):
        self.push(job([timed()]), job([timed(device_name="Other")]))
        self.push(job([timed()]))
        self.gate(exits=0)

    def test_one_qualification_is_not_a_job(self):
        self.push(GOOD, job([timed()], "qualify"))
        self.push(GOOD)
        self.gate(exits=0)

    def test_a_nightly_job_is_not_due(self):
        for runs in ([GOOD, FULL], [GOOD], [GOOD, FULL], [GOOD]):
            self.push(*runs)
        self.assertIn("full on", self.gate(exits=0)["notes"][0])

    def test_other_cases_of_one_suite_are_due_once_they_are_a_habit(self):
        plugin = job([simulated(kernel="plugin")])
        for commits, exits in [(1, 0), (2, 3)]:
            for _ in range(commits):
                self.push(GOOD, plugin)
            self.push(GOOD)
            self.gate(exits=exits)

    def test_a_label_that_the_checkout_has_not_reached(self):
        self.push()
        self.store(GOOD, label="base")
        last = self.push()
        self.store(GOOD, label="pr")
        self.push()
        self.assertIn(f"--head {last[:10]}", self.reason("--base", "base", "--head", "pr"))
        self.gate("--base", "base", "--head", last, exits=0)


class OtherJobsTest(CheckoutCase):
    def test_an_extra_run_is_no_job_until_it_is_a_habit(self):
        for history, exits in [("-x", 0), ("x-xx", 0), ("-xx", 3), ("x-xxx", 3)]:
            self.db.unlink(missing_ok=True)
            for mark in history:
                self.push(GOOD, *[FULL] * (mark == "x"))
            self.push(GOOD)
            self.assertIn("only: full on", self.gate(exits=exits)["notes"][0])

    def test_a_named_commit_has_the_other_jobs_of_a_matrix(self):
        self.push(GOOD, HOPPER)
        self.push(GOOD)
        outcome = self.gate("--base", "HEAD~1", "--head", "HEAD", exits=0)
        self.assertIn("base's commit only", outcome["notes"][0])
        self.assertIn("lacks a run", self.reason("--base", "HEAD~1"))

    def test_a_device_that_one_job_dropped_is_still_lost(self):
        self.push(GOOD + HOPPER)
        self.push(GOOD)
        self.gate("--base", "HEAD~1", "--head", "HEAD", exits=1)

    def test_a_base_label_sheds_a_suite_that_it_no_longer_runs(self):
        for runs, exits in [([GOOD, FULL], 3), ([GOOD], 0)]:
            self.push()
            self.store(*runs, label="base")
            self.push()
            self.store(GOOD, label="head")
            self.gate("--base", "base", "--head", "head", exits=exits)


class DisplacedTest(CheckoutCase):
    def test_an_import_of_another_project_hides_nothing_and_is_gated_too(self):
        for rows, time_us, exits in [(BROKEN, 100, 1), (GOOD, 900, 1), (GOOD, 100, 0)]:
            self.db.unlink(missing_ok=True)
            self.push(GOOD)
            self.store([timed()], commit="abc1234")
            self.push(rows)
            self.store([timed(time_us=time_us)], commit="def5678")
            self.gate(exits=exits)

    def test_a_single_new_case_that_fails_is_new_once(self):
        self.push(GOOD)
        for exits in (1, 0):
            self.push(GOOD)
            self.headroom("run", SWEEP[0], "q_len=8", *SWEEP[2:], *FAULTY, "zeros", exits=1)
            self.assertEqual(len(self.gate(exits=exits)["findings"]), exits)

    def test_an_unfinished_base_revives_no_old_failure(self):
        self.push(BROKEN)
        self.push(job(GOOD[:1], cases_hash="h", shard_index=1, shard_count=2))
        self.push(BROKEN)
        self.assertIn("only the older run 1", self.reason())

    def test_one_shards_json_is_not_the_whole(self):
        self.headroom("run", *SWEEP, "--json", "base.json", "--db", "jobs.db")
        for index in (1, 2):
            part = ["--shard", f"{index}/2", "--json", f"{index}.json", "--db", "jobs.db"]
            self.headroom("run", *SWEEP, *part)
            names = ["--base", "base.json", "--head", f"{index}.json"]
            self.assertIn(f"lacks shard {3 - index}", self.reason(*names))
        self.headroom("import", "1.json", "2.json")
        self.assertEqual(self.gate("--base", "base.json", exits=0)["compared"], 2)


class TimesTest(CheckoutCase):
    def test_each_cards_times_count(self):
        self.push(*map(noisy, range(10)))
        for factors, exits in [((2, 1), 3), ((1, 2), 3), ((2, 2), 1), ((1, 1), 0)]:
            self.git("checkout", "-q", "--detach", "main")
            self.push()
            for card, factor in enumerate(factors):
                rows = noisy(11 + card, slow=dict.fromkeys(range(20), factor))
                self.store([row | {"device": f"gpu:{card}"} for row in rows], label=f"job{card}")
            self.assertEqual(
                "cards disagree" in (self.gate(exits=exits)["reason"] or ""), exits == 3
            )

    def test_times_left_out_on_one_card_are_counted_in_a_note(self):
        self.push([timed()])
        self.push()
        self.store([timed(time_us=900)], label="trial")
        self.store([timed()], label="final")
        self.assertIn("other experiments: 1", self.gate(exits=0)["notes"][0])

    def test_one_case_that_only_the_head_timed(self):
        base = [timed("a"), timed("b", None, status="pass")]
        self.assertIn("some cases", self.between(base, [timed("a"), timed("b")], exits=3)["reason"])
        self.between(base[:1], [timed("a"), timed("b")], exits=0)
