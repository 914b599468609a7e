"""compare, with the real binary and with scripts that stand in for timed builds."""

import sys

from tests.cli import HEADROOM
from tests.made_up import HistoryTest

# Answers `run` with made-up times. Case 0 is `factor` slower in its first `slow_runs` runs.
BUILD = """#!{python}
import json, os, random, sys
words = sys.argv[2:]
with open("calls", "a+") as calls:
    calls.seek(0)
    earlier = calls.read().count("{name} ")
    print("{name}", words[0], file=calls)
draw = random.Random("{name}%d" % earlier)
with open("rows.jsonl", "w") as rows:
    for i in range(6):
        time = draw.lognormvariate(5, 0.005) * ({factor} if i == 0 and earlier < {slow_runs} else 1)
        if words[0] in ("suite.yaml", "case=%d" % i):
            print(json.dumps(dict(name="case=%d" % i, device="gpu:0", time_us=time)), file=rows)
at = words.index("--db")
os.execv("{headroom}", ["headroom", "import", "rows.jsonl", *words[at : at + 4]])
"""


class CompareTest(HistoryTest):
    def build(self, name, factor=1.0, slow_runs=0):
        settings = {"name": name, "factor": factor, "slow_runs": slow_runs}
        path = self.write(name, BUILD.format(python=sys.executable, headroom=HEADROOM, **settings))
        path.chmod(0o755)
        return path

    def test_builds_take_turns_and_a_suspect_is_confirmed(self):
        builds = self.build("base"), self.build("head", 1.06, 99)
        outcome = self.json("compare", *builds, "suite.yaml", "--rounds", 3, exits=1)
        self.assertEqual(
            [(f["kind"], f["name"]) for f in outcome["findings"]], [("slower", "case=0")]
        )
        turns = ["base", "head", "head", "base", "base", "head"]
        expected = [f"{name} {cases}" for cases in ("suite.yaml", "case=0") for name in turns]
        self.assertEqual((self.folder / "calls").read_text().splitlines(), expected)
        self.assertFalse(self.db.exists())

    def test_a_suspect_that_does_not_repeat_is_cleared(self):
        builds = self.build("base"), self.build("head", 1.06, 3)
        done = self.headroom("compare", *builds, "suite.yaml", "--rounds", 3)
        self.assertIn("suspect again: case=0", done.stderr)

    def test_simulated_builds_run_once_each_and_leave_nothing_behind(self):
        (self.folder / "tmp").mkdir()
        self.env["TMPDIR"] = str(self.folder / "tmp")
        case = ["op=prefill", "q_len=16", "--device", "sim:8.0"]
        outcome = self.json("compare", HEADROOM, HEADROOM, *case, "--db", self.db)
        self.assertEqual((outcome["verdict"], outcome["compared"]), ("pass", 1))
        labels = [run["label"] for run in self.json("runs")["runs"]]
        self.assertEqual(labels, ["compare-base", "compare-head"])
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_every_kernel_that_is_named_is_compared(self):
        case = ["op=prefill", "q_heads=1", "q_len=16", "--device", "sim:9.0"]
        kernels = ["--kernel", "prefill_mma", "--kernel", "prefill_wgmma"]
        self.assertEqual(self.json("compare", HEADROOM, HEADROOM, *case, *kernels)["compared"], 2)
        self.headroom("compare", HEADROOM, HEADROOM, *case, *kernels * 40, exits=2)

    def test_a_build_that_cannot_run_gives_no_pass(self):
        done = self.headroom("compare", "./missing", HEADROOM, "op=prefill", exits=2)
        self.assertIn("cannot run ./missing", done.stderr)
        self.headroom("compare", HEADROOM, HEADROOM, "op=nonsense", exits=2)
        self.headroom("compare", "true", "true", "op=prefill", exits=3)
