"""The idle card and the program that benchmark.sh times against it."""

import json
import subprocess

from tests.cli import ROOT
from tests.standin.gpu import BRIEFLY, GpuTest

# Its inputs are too large for the idle card to copy, and its rows are sampled.
CASE = ("op=prefill", "q_heads=4", "q_len=2100", "layout=padded", "--reference-flops", "1e6")


class IdleTest(GpuTest):
    def setUp(self):
        super().setUp()
        self.configure(idle=1)

    def test_the_real_program_fails_a_card_that_computes_nothing(self):
        rows = self.rows("run", *CASE, exits=1)
        self.assertEqual({row["status"] for row in rows}, {"wrong"})

    def test_the_benchmarks_program_goes_on_to_time_every_kernel(self):
        command = [ROOT / "tests/host_time/headroom", "run", *CASE, *BRIEFLY, "--json", "-"]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True)
        rows = json.loads(done.stdout)["results"]
        self.assertEqual([row["status"] for row in rows], ["pass", "pass"], done.stderr)
        for row in rows:
            self.assertGreater(row["time_us"], 0)
            self.assertTrue(0 < row["judged_share"] < 1)
