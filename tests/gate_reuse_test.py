"""A run stands for the files that it ran, through a commit, and not through a rebuild."""

import contextlib
import shutil
import sqlite3

from tests.cli import ROOT
from tests.gate_case import GateCase
from tests.made_up import simulated, timed

GOOD = [simulated(), simulated(128)]
BROKEN = [simulated(), simulated(128, status="wrong")]
LABELS = ["--base", "base", "--head", "head"]


class CommittedTest(GateCase):
    def setUp(self):
        super().setUp()
        self.commit("base")
        self.git("tag", "v1")
        self.store(GOOD)

    def test_committing_what_was_run_keeps_the_verdict(self):
        for rows, exits in [(GOOD, 0), (BROKEN, 1)]:
            self.write("tracked", f"edit {exits}")
            self.store(rows, label="pr")
            self.git("commit", "-qam", "edit")
            self.assertIn("the files that were run", self.gate(exits=exits)["notes"][0])
            self.gate("--base", "v1", "--head", "pr", exits=exits)

    def test_committing_other_contents_needs_a_run(self):
        self.write("tracked", "edit")
        self.store(GOOD)
        self.commit("another edit")
        self.assertIn("has no run", self.gate(exits=3)["reason"])

    def test_rewording_or_committing_the_policy_needs_none(self):
        self.commit("head")
        self.store(GOOD, label="pr")
        self.git("commit", "-q", "--amend", "-m", "reworded")
        self.gate(exits=0)
        self.gate("--base", "v1", "--head", "pr", exits=0)
        self.git("add", self.write("policy.yaml", "accepted: []"))
        self.git("commit", "-qm", "policy")
        self.gate("--policy", "policy.yaml", exits=0)
        self.gate(exits=3)

    def test_an_empty_commit_asks_for_a_run(self):
        self.commit("head")
        self.store(GOOD)
        self.git("commit", "-q", "--allow-empty", "-m", "again")
        self.gate(exits=3)

    def test_the_gates_own_tracked_output_is_no_edit(self):
        self.git("add", self.write("gate.md", "old"))
        self.commit("head")
        self.store(GOOD)
        for _ in range(2):
            self.gate("--markdown", "gate.md", exits=0)

    def test_labelled_imports_outlast_commits_until_a_job_makes_them(self):
        self.store([timed()], label="base")
        for exits in (0, 3):
            self.store([timed()], label="head")
            self.commit(f"later {exits}")
            self.gate(*LABELS, exits=exits)


class RebuiltTest(GateCase):
    def run_plugin(self, label):
        cases = ["op=prefill", "q_len=8,16", "--device", "sim:8.0", "--kernel", "prefill_mma"]
        self.headroom("run", *cases, "--plugin", self.folder / "k.so", "--label", label)

    def test_a_failure_counts_until_the_plugin_is_rebuilt(self):
        for in_git in (False, True):
            self.db.unlink(missing_ok=True)
            shutil.copyfile(ROOT / "tests/plugins/faulty.so", self.folder / "k.so")
            for label in ("base", "head"):
                if in_git:
                    self.commit(label)
                self.run_plugin(label)
            with contextlib.closing(sqlite3.connect(self.db)) as db, db:
                db.execute("UPDATE figures SET status = 'wrong' WHERE run_id = 2")
            self.run_plugin("head")
            self.assertIn("give --head 3", self.gate(*LABELS, exits=1)["notes"][0])
            with (self.folder / "k.so").open("ab") as plugin:
                plugin.write(b"another build")
            self.run_plugin("head")
            self.assertEqual(self.gate(*LABELS, exits=0)["head"]["runs"], 1)
