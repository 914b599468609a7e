"""`scripts/gate` and the example workflow, in a checkout with a small suite and a ready binary."""

import re
import shutil
import subprocess

from tests.cli import HEADROOM, ROOT
from tests.made_up import HistoryTest

SUITE = """\
name: smoke
cc: ["8.0"]
sweeps: [{op: prefill, q_heads: 1, head_dim: 8, q_len: 19, window: [%s]}]
"""

# Stands for the script that builds: it drops the build's flags, and chooses the kernel.
WRAPPER = f"""\
#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift; done
if [ "$1" = run ]; then
  [ -z "$RUN_FAILS" ] || exit 2
  set -- "$@" --plugin '{ROOT}/tests/plugins/faulty.so' --kernel wrong_window
fi
exec '{HEADROOM}' "$@"
"""


class CiTest(HistoryTest):
    def setUp(self):
        super().setUp()
        for name in ("scripts", "suites", "results/baselines"):
            (self.folder / name).mkdir(parents=True)
        for name in ("scripts/gate", "scripts/tools.sh"):
            shutil.copy(ROOT / name, self.folder / name)
        self.write("scripts/headroom", WRAPPER).chmod(0o755)
        self.write("suites/smoke.yaml", SUITE % "0, 17")
        self.write("results/gate.yaml", "accepted: []")
        self.commit("base")
        done = self.shell("scripts/gate --refresh")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.commit("head")

    def shell(self, command):
        return subprocess.run(
            ["bash", "-ec", command],
            cwd=self.folder,
            env=self.env | {"GITHUB_STEP_SUMMARY": "summary.md", "HOME": str(self.folder)},
            capture_output=True,
            text=True,
            check=False,
        )

    def assert_both(self, exits, shown):
        done = self.shell("scripts/gate")
        self.assertEqual(done.returncode, exits, done.stderr)
        self.assertIn(shown, done.stdout)
        self.assertEqual("--refresh" in done.stderr, exits == 1)
        run, gate = re.findall(r"run: (.*)", (ROOT / "docs/gate.workflow.yaml").read_text())
        self.shell(run)
        self.assertEqual(self.shell(gate).returncode, exits)
        self.assertIn(shown, (self.folder / "summary.md").read_text())

    def test_unchanged_code_passes(self):
        self.assert_both(0, "0 findings in 12 results")

    def test_a_broken_case_is_shown_shrunk(self):
        self.env["WRONG_WINDOW"] = "17"
        self.assert_both(1, "q_len=18 window=17")

    def test_a_dropped_case_is_lost(self):
        self.write("suites/smoke.yaml", SUITE % "0")
        self.assert_both(1, "lost")

    def test_a_run_that_stored_nothing_is_no_verdict(self):
        self.git("checkout", "-q", "HEAD~")
        self.shell("scripts/headroom run suites/smoke.yaml")
        self.git("checkout", "-q", "main")
        self.env["RUN_FAILS"] = "1"
        self.assert_both(3, "inconclusive")

    def test_a_failing_run_is_not_made_the_baseline(self):
        baseline = self.folder / "results/baselines/smoke.jsonl"
        before = baseline.read_text()
        self.env["WRONG_WINDOW"] = "17"
        self.assertEqual(self.shell("scripts/gate --refresh").returncode, 1)
        self.assertEqual(baseline.read_text(), before)
