"""Imports and gates real files of other benchmark tools."""

import json
import statistics

from tests.made_up import HistoryTest
from tests.shared.data import SHARED

FILES = SHARED / "foreign-results"


class ForeignTest(HistoryTest):
    def test_repetitions_give_the_files_own_medians(self):
        path = FILES / "gbench_20reps.json"
        self.assertEqual(self.json("import", path), {"imported": 19, "skipped": 0})
        entries = json.loads(path.read_text())["benchmarks"]
        medians = {e["run_name"]: e for e in entries if e.get("aggregate_name") == "median"}
        for row in self.exported():
            entry = medians[row["name"]]
            expected = entry["real_time"] * {"ns": 1e-3, "us": 1, "ms": 1e3}[entry["time_unit"]]
            self.assertAlmostEqual(row["time_us"] / expected, 1)
            self.assertAlmostEqual(statistics.median(row["samples_us"]) / expected, 1, places=5)

    def test_complexity_rows_are_not_cases(self):
        counts = self.json("import", FILES / "gbench_before.json", FILES / "gbench_after.json")
        self.assertEqual(counts, {"imported": 38, "skipped": 0})

    def test_two_runs_of_one_nvbench_commit_pass_either_way(self):
        for name in ("ref", "cmp"):
            counts = self.json("import", FILES / f"nvbench_v1_{name}.json", "--label", name)
            self.assertEqual(counts, {"imported": 54, "skipped": 0})
        for base, head in (("ref", "cmp"), ("cmp", "ref")):
            self.assertEqual(self.json("gate", "--base", base, "--head", head)["timed"], 54)

    def test_the_old_nvbench_layout_is_refused(self):
        done = self.headroom("import", FILES / "nvbench_legacy_skip.json", exits=2)
        self.assertIn("unsupported version", done.stderr)
        self.assertFalse(self.db.exists())

    def test_the_right_readings(self):
        for name, count, words, time_us in [
            ("pytest_benchmark.json", 4, ["bench.py::test_fib_10"], 28.053),
            ("llama_bench.jsonl", 2, ["n_prompt=512"], 70364.1),
            ("cudnn_sdpa.csv", 45, ["bfloat16", "q_seqlen=32768", "fwd"], 2634),
        ]:
            self.assertEqual(self.headroom("import", FILES / name, "--db", name).stderr, "")
            rows = self.exported("--db", name)
            self.assertEqual((len(rows), len({row["key"] for row in rows})), (count, count))
            (row,) = [row for row in rows if set(words) <= set(row["name"].split())]
            self.assertAlmostEqual(row["time_us"], time_us, places=6)

    def test_nvbench_bandwidths_are_the_files_own(self):
        path = FILES / "nvbench_v1_ref.json"
        self.headroom("import", path)
        states = [s for b in json.loads(path.read_text())["benchmarks"] for s in b["states"]]
        for state, row in zip(states, self.exported(), strict=True):
            values = {s["tag"]: float(s["data"][0]["value"]) for s in state["summaries"]}
            rate = values.get("nv/cold/bw/global/bytes_per_second", 0)
            share = values.get("nv/cold/bw/global/utilization", 0)
            self.assertAlmostEqual(row["timing"]["gbps"] or 0, rate / 1e9)
            self.assertAlmostEqual(row["timing"]["roofline_share"] or 0, share)
