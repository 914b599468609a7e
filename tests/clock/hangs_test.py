"""`run` with a kernel that hangs: timeouts and interruptions."""

import os
import signal
import subprocess
import time

from tests.cli import HEADROOM, ROOT, CliTest
from tests.clock.stopped import hang_lasts, stopped_clock

RUN = ("run", "op=prefill", "q_heads=1", "q_len=16", "--device", "sim:8.0", "--jobs", "1")
RUN += ("--plugin", ROOT / "tests/plugins/faulty.so", "--timeout", "5")


class HangsTest(CliTest):
    def setUp(self):
        super().setUp()
        self.env |= stopped_clock()

    def outcomes(self, *arguments, exits):
        return [(row["kernel"], row["status"]) for row in self.rows(*arguments, exits=exits)]

    def test_a_hang_costs_one_row(self):
        self.env |= hang_lasts(6, self.folder / "hang")
        outcomes = self.outcomes(*RUN, "--kernel", "hangs,prefill_mma", exits=1)
        self.assertEqual(outcomes, [("hangs", "timeout"), ("prefill_mma", "pass")])

    def test_a_worker_that_is_slow_to_start_is_no_timeout(self):
        self.env |= hang_lasts(6, self.folder / "hang")
        slow = ("--plugin", ROOT / "tests/clock/slow_start.so", "--kernel", "prefill_mma")
        self.assertEqual(self.outcomes(*RUN, *slow, exits=0), [("prefill_mma", "pass")])

    def test_an_interrupted_run_leaves_no_worker_and_resumes(self):
        # The first case is refused, and so stored; the second hangs.
        cases = [*RUN, "head_dim=100,64", "--kernel", "hangs"]
        for run, number in enumerate([signal.SIGINT, signal.SIGTERM], start=1):
            with self.subTest(number):
                hang = self.folder / f"hang-{run}"
                with subprocess.Popen(
                    [HEADROOM, *cases],
                    cwd=self.folder,
                    env=self.env | hang_lasts(0, hang),
                    start_new_session=True,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                ) as running:
                    while not hang.exists() and running.poll() is None:
                        time.sleep(0.02)
                    os.killpg(running.pid, number)
                    self.assertIn(b"--resume continues", running.stderr.read())
                self.assertEqual(running.returncode, 3)
                self.assertRaises(ProcessLookupError, os.killpg, running.pid, 0)
                self.assertEqual(self.json("runs")["runs"][-1]["results"], 1)

                self.env |= hang_lasts(6, self.folder / f"resumed-{run}")
                self.assertEqual(
                    self.outcomes(*cases, "--resume", exits=1),
                    [("hangs", "unsupported"), ("hangs", "timeout")],
                )
                self.assertEqual([one["results"] for one in self.json("runs")["runs"]], [2] * run)
