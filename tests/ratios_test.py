"""`headroom ratios`, on made-up times. None is a measurement."""

import math

from tests.cli import ROOT
from tests.made_up import HOSTILE, HistoryTest

TARGETS = ROOT / "scripts/bundled/targets.tsv"
CARD = {"device": "gpu:0", "device_name": "Card", "device_uuid": "GPU-1", "cc": "9.0"}
PREFERRED = {
    "prefill": "prefill_wgmma",
    "prefill_backward": "prefill_backward_wgmma",
    "decode": "decode_mma",
    "paged_prefill": "paged_wgmma",
    "mla_decode": "mla_wgmma",
    "sparse_mla": "sparse_mla_wgmma",
    "ssd_scan": "ssd_mma",
    "ssd_backward": "ssd_backward_mma",
    "ssm_step": "ssm_step",
    "delta_scan": "delta_mma",
    "delta_step": "delta_step",
}


def timed(case, kernel, time_us, mode="cold", **changes):
    """A row that runs at 96% of the copy ceiling and 70% of the GEMM ceiling."""
    timing = {
        "mode": mode,
        "peak_gbps": case["bytes"] / time_us / 1e3 / 0.96,
        "peak_tflops": case["flops"] / time_us / 1e6 / 0.7,
    }
    return case | CARD | {"kernel": kernel, "time_us": time_us, "timing": timing} | changes


def failed(case, kernel, status, **changes):
    return case | CARD | {"kernel": kernel, "status": status} | changes


class RatiosTest(HistoryTest):
    def setUp(self):
        super().setUp()
        planned = self.rows("plan", "bench", "--device", "sim:9.0")
        keys = ("name", "key", "case", "flops", "bytes")
        self.cases = list({row["key"]: {key: row[key] for key in keys} for row in planned}.values())
        self.prefill = [case for case in self.cases if case["case"]["op"] == "prefill"][:24]
        self.case = self.prefill[0]

    def ours(self, *rows, label="bench@abc"):
        self.store(rows, label=label)

    def peers(self, *rows, label="peers@abc"):
        self.store(rows, label=label)

    def first_target(self, *options, exits=0):
        (table,) = self.json("ratios", *options, exits=exits)["tables"]
        return table["targets"][0]

    def left_out(self, exits=3):
        return [case["left_out"] for case in self.first_target(exits=exits)["cases"]]

    def figures(self, *options, exits=0):
        """Each target's line of text, from its count of shapes on."""
        lines = self.headroom("ratios", *options, exits=exits).stdout.partition("lowest\n")[2]
        return [" ".join(line[38:].split()) for line in lines.splitlines() if line[0] != " "]

    def test_other_shapes_do_not_meet_the_bench_suites_targets(self):
        (tiny, *_) = self.rows("plan", "op=prefill", "q_len=8", "--device", "sim:9.0")
        tiny = {key: tiny[key] for key in self.case}
        self.ours(timed(tiny, "prefill_wgmma", 1))
        self.peers(timed(tiny, "torch_cudnn", 9))
        self.assertEqual(self.json("ratios", exits=3)["left_out"]["cases_of_other_suites"], 1)
        suite = self.write("tiny.yaml", "sweeps: [{op: prefill, q_len: 8}]")
        self.assertEqual(self.first_target("--suite", suite)["measured"], 1)

    def test_the_targets_cover_the_bench_suite(self):
        self.peers(*(timed(case, "torch_cudnn", 9) for case in self.prefill))
        self.ours(*(timed(case, "prefill_mma", 20) for case in self.prefill))
        self.ours(*(timed(case, "cublas", 40) for case in self.cases))
        self.ours(*(timed(case, PREFERRED[case["case"]["op"]], 10) for case in self.cases))
        self.peers(*(timed(case, "torch_flash", 21) for case in self.prefill))
        self.ours(timed(self.case, "prefill_wgmma", 1), label="benchmark@abc")
        expected = [
            "24/24 0.90 0.90 missed",
            "24/24 2.10 2.10 met",
            "24/24 1.05 1.05 met",
            "0/16 - - not measured",
            "0/8 - - not measured",
            "0/8 - - not measured",
            "3/3 0.96 0.96 met",
            "2/2 1.00 1.00 met",
            "3/3 1.00 1.00 met",
            "3/3 0.96 0.96 met",
            "2/2 0.70 0.70 missed",
            "2/2 0.70 0.70 met",
            "2/2 4.00 4.00 met",
            "2/2 4.00 4.00 met",
            "2/2 0.96 0.96 met",
            "0/3 - - not measured",
            "2/2 0.96 0.96 met",
        ]
        self.assertEqual(self.figures(), expected)
        self.assertEqual(self.figures("--targets", TARGETS), expected)

    def test_another_op_is_the_measure_on_a_like_case(self):
        def single(op, kv_len):
            wanted = {"op": op, "q_len": 1, "kv_len": kv_len}
            return next(case for case in self.cases if wanted.items() <= case["case"].items())

        self.ours(*(timed(single("paged_prefill", n), "paged_wgmma", 10) for n in (4096, 8192)))
        self.ours(
            timed(single("decode", 16384), "decode_mma", 40),
            timed(single("decode", 8192), "cublas", 30),
            timed(single("decode", 8192), "decode_mma", 8),
        )
        self.assertEqual(self.figures()[8], "1/3 0.80 0.80 missed, so far")
        self.assertIn("decode has no result for a case like it", self.headroom("ratios").stdout)
        unknown = self.write("targets.tsv", "x\top=decode\t1\tpreferred\top=decoder\t1\n")
        self.assertIn("decoder", self.headroom("ratios", "--targets", unknown, exits=2).stderr)

    def test_one_slow_shape_misses_and_a_failed_one_is_not_counted(self):
        slow, wrong, fast = self.prefill[:3]
        self.ours(
            timed(slow, "prefill_wgmma", 40),
            timed(wrong, "prefill_wgmma", 10, status="wrong"),
            timed(fast, "prefill_wgmma", 10),
        )
        self.peers(*(timed(case, "torch_cudnn", 30) for case in self.prefill))
        self.assertEqual(
            self.figures()[:2], ["2/24 1.50 0.75 missed, so far", "0/24 - - not measured"]
        )
        self.assertIn(
            f"1 shape left out: prefill_wgmma did not pass (wrong), for {wrong['name']}\n",
            self.headroom("ratios").stdout,
        )

    def test_a_ratio_that_equals_its_target_meets_it(self):
        self.ours(*(timed(case, "prefill_wgmma", 10) for case in self.prefill[:7]))
        self.peers(*(timed(case, "torch_flash", 16) for case in self.prefill))
        self.assertEqual(self.figures()[1], "7/24 1.60 1.60 met, so far")

    def test_a_slower_kernel_never_stands_in_for_the_preferred_one(self):
        self.peers(timed(self.case, "torch_cudnn", 30))
        self.ours(timed(self.case, "cublas", 40), timed(self.case, "prefill_mma", 20))
        self.assertEqual(self.left_out(), ["prefill_wgmma has no result"])
        self.ours(failed(self.case, "prefill_wgmma", "timeout"))
        self.assertEqual(self.left_out(), ["prefill_wgmma did not pass (timeout)"])
        self.ours(timed(self.case, "prefill_wgmma", 10))
        self.assertAlmostEqual(self.first_target()["mean"], 3)

    def test_a_b200_has_a_target_for_its_own_kernel(self):
        small = [case for case in self.prefill if case["case"]["head_dim"] <= 128]
        self.ours(*(timed(case, "prefill_tcgen05", 10, cc="10.0") for case in small))
        self.peers(*(timed(case, "torch_cudnn", 11, cc="10.0") for case in self.prefill))
        figures = self.figures()
        self.assertEqual(figures[0], "16/24 1.10 1.10 met, so far")
        self.assertEqual(figures[3], "16/16 1.10 1.10 met")

    def test_the_preferred_kernel_follows_the_card(self):
        for cc, kernel in [("8.0", "prefill_mma"), ("12.0", "prefill_mma"), ("7.0", None)]:
            self.ours(timed(self.case, "prefill_mma", 20, cc=cc), label=f"bench@{cc}")
            self.peers(timed(self.case, "torch_cudnn", 30, cc=cc), label=f"peers@{cc}")
            (case,) = self.first_target(exits=0 if kernel else 3)["cases"]
            self.assertEqual((case["kernel"], case["ratio"]), (kernel, kernel and 1.5))

    def test_a_wrong_answer_voids_later_times_until_the_code_changes(self):
        self.peers(timed(self.case, "torch_cudnn", 30))
        self.ours(failed(self.case, "prefill_wgmma", "wrong", kernel_hash="a"))
        self.ours(timed(self.case, "prefill_wgmma", 10, kernel_hash="a"))
        self.assertEqual(self.left_out(), ["prefill_wgmma did not pass (wrong)"])
        self.ours(timed(self.case, "prefill_wgmma", 20, kernel_hash="b"))
        self.ours(timed(self.case, "prefill_wgmma", 15, kernel_hash="b"))
        self.assertAlmostEqual(self.first_target()["mean"], 2)

    def test_cards_modes_and_commits_are_never_mixed(self):
        self.ours(timed(self.case, "prefill_wgmma", 10))
        self.peers(timed(self.case, "torch_cudnn", 20, device_uuid="GPU-2"))
        self.peers(timed(self.case, "torch_cudnn", 30), label="peers@abd")
        self.assertEqual(self.left_out(), ["torch_cudnn has no result"])
        self.peers(timed(self.case, "torch_cudnn", 40, mode="graph"))
        self.assertEqual(self.left_out(), ["torch_cudnn has no cold time"])
        self.peers(timed(self.case, "torch_cudnn", 50, device="gpu:1"))
        self.ours(timed(self.case, "prefill_wgmma", 5, mode="graph"))
        self.ours(timed(self.case, "prefill_wgmma", 10, device_uuid="GPU-2"))
        report = self.json("ratios")
        self.assertEqual(
            {
                (table["device_uuid"], table["mode"]): round(table["targets"][0]["mean"], 9)
                for table in report["tables"]
            },
            {("GPU-1", "cold"): 5, ("GPU-1", "graph"): 8, ("GPU-2", "cold"): 2},
        )
        self.assertEqual(report["left_out"]["runs_of_other_commits"], 1)

    def test_labels_and_commits_can_be_chosen(self):
        for commit, time_us in [("1111", 10), ("2222", 20)]:
            self.store([timed(self.case, "prefill_wgmma", time_us)], label="mine", commit=commit)
            self.store([timed(self.case, "torch_cudnn", 40)], label="theirs", commit=commit)
        labels = ("--ours", "mine", "--peers", "theirs")
        self.assertAlmostEqual(self.first_target(*labels)["mean"], 2)
        self.assertAlmostEqual(self.first_target(*labels, "--commit", "11")["mean"], 4)
        stderr = self.headroom("ratios", *labels, "--commit", "33", exits=3).stderr
        self.assertIn("no run of commit 33 is labelled mine", stderr)

    def test_with_nothing_measured_the_table_says_so(self):
        targets = [line for line in TARGETS.read_text().splitlines() if line[0] != "#"]
        verdicts = [line[-12:] for line in self.figures(exits=3)]
        self.assertEqual(verdicts, ["not measured"] * len(targets))
        self.assertFalse(self.db.exists())
        decode = next(case for case in self.cases if case["case"]["op"] == "decode")
        self.ours(
            timed(decode, "decode_mma", 10, timing={}),
            failed(self.case, "prefill_wgmma", "pass", device="sim:9.0"),
            timed(self.case | {"key": "op=other"}, "other", 10),
        )
        text = self.headroom("ratios", exits=3).stdout
        for words in ("copy ceiling was not measured", "1 result from the sim", "1 case of no"):
            self.assertIn(words, text)

    def test_targets_select_by_any_axis(self):
        self.ours(*(timed(case, "prefill_wgmma", 10) for case in self.prefill))
        self.ours(*(timed(case, "prefill_mma", case["case"]["head_dim"]) for case in self.prefill))
        line = f"{HOSTILE}\tHead-Dim=64,128 causal=YES dtype=F16\t8\tPreferred\tPREFILL_MMA\t7\n"
        target = self.first_target("--targets", self.write("mine.tsv", line))
        self.assertEqual((target["work"], target["measured"]), (HOSTILE, 8))
        self.assertAlmostEqual(target["mean"], math.sqrt(6.4 * 12.8))
        self.assertEqual(target["verdict"], "met")

    def test_targets_read_the_same_however_they_were_saved(self):
        self.ours(*(timed(case, PREFERRED[case["case"]["op"]], 10) for case in self.cases))
        clean = TARGETS.read_text()
        quoted = ["\t".join(f'"{cell}"' for cell in row.split("\t")) for row in clean.splitlines()]
        expected = self.json("ratios")
        for text in (
            "\ufeff" + clean.replace("\n", "\r\n"),
            clean.replace("\n", "\t\t\n\n \t\n").replace("\t", " \t "),
            clean.replace("# work", "Work").rstrip(),
            "\r".join(quoted),
        ):
            self.assertEqual(self.json("ratios", "--targets", self.write("t.tsv", text)), expected)

    def test_bad_targets_name_the_line_and_the_cause(self):
        for line, cause in [
            ("a op=prefill 1 preferred copy 1", "it has 1 of the 6 columns"),
            ("a\t\t1\tpreferred\tcopy\t1", "cases: it is empty"),
            ("a\top=prefil\t1\tpreferred\tcopy\t1", "did you mean 'prefill'"),
            ("a\top=prefill heads=2\t1\tpreferred\tcopy\t1", "has an axis 'heads'"),
            ("a\tcausal=maybe\t1\tpreferred\tcopy\t1", "'maybe' is not true or false"),
            ("a\tprefill\t1\tpreferred\tcopy\t1", "'prefill' is not axis=value"),
            ("a\top=prefill\t0\tpreferred\tcopy\t1", "shapes: 0 is out of range"),
            ("a\top=prefill\t1\tcopy\tpreferred\t1", "is a ceiling"),
            ("a\top=prefill\t1\tcublas\tcublas\t1", "with itself"),
            ("a\top=prefill\t1\tpreferred\tcopy\t0,95", "'0,95' is not a positive number"),
            ("a\top=prefill\t1\tpreferred\tcopy\tnan", "'nan' is not a positive number"),
        ]:
            self.write("t.tsv", f"# targets\r\n\r\n{line}\r\n")
            stderr = self.headroom("ratios", "--targets", "t.tsv", exits=2).stderr
            self.assertIn("t.tsv:3: ", stderr)
            self.assertIn(cause, stderr)
        for content, cause in [("# none\n", "no target"), ("a\tb".encode("utf-16"), "UTF-8")]:
            self.write("t.tsv", content)
            self.assertIn(cause, self.headroom("ratios", "--targets", "t.tsv", exits=2).stderr)
