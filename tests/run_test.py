"""`headroom run`: rows, exit codes, and kernels that go wrong."""

import os
import pty
import shlex
import subprocess
import xml.etree.ElementTree as ET

from tests.cli import HEADROOM, ROOT, CliTest

FAULTY = ROOT / "tests/plugins/faulty.so"
SMALL = ("op=prefill", "q_heads=2", "q_len=40", "--device", "sim:8.0")


class RunTest(CliTest):
    def test_built_in_passes_do_not_pass_a_plugin_that_ran_nothing(self):
        command = ("run", "op=decode", "kv_len=1,2", "--device", "sim:8.0", "--plugin", FAULTY)
        done = self.headroom(*command, "--junit", "r.xml", exits=3)
        self.assertIn(f"unchecked plugin {FAULTY}", done.stdout)
        self.assertEqual(len(list(ET.parse(self.folder / "r.xml").iter("error"))), 1)
        self.headroom(*command, "--kernel", "decode_mma")
        self.headroom(*command, "--shard", "1/2")

    def test_a_row_holds_the_whole_contract(self):
        (row,) = self.rows(
            "run",
            "op=prefill",
            "q_heads=8",
            "kv_heads=2",
            "head_dim=128",
            "q_len=64",
            "--device",
            "sim:8.6",
        )
        self.assertEqual(row["name"], "prefill f16 b1 h8/2 d128 q64 kv64 causal")
        self.assertEqual(row["key"], "op=prefill head_dim=128 kv_heads=2 q_heads=8 q_len=64")
        self.assertEqual(
            [
                row[key]
                for key in (
                    "kernel",
                    "device",
                    "cc",
                    "simulated",
                    "status",
                    "fault",
                    "reason",
                    "time_us",
                )
            ],
            ["prefill_mma", "sim:8.6", "8.6", True, "pass", None, None, None],
        )
        self.assertEqual(
            (row["case"]["v_dim"], row["case"]["window"], row["case"]["causal"]), (128, 0, True)
        )
        self.assertTrue(0.05 < row["error_over_tolerance"] < 1)
        self.assertEqual(row["resources"]["shared_limit"], 101376)
        self.assertEqual(row["flops"], 4 * 8 * 128 * (64 * 65 // 2))
        self.assertGreaterEqual(row["counters"]["tensor_flops"], row["flops"])

    def test_results_do_not_depend_on_jobs(self):
        for cases in (
            ("op=prefill,decode", "kv_heads=1,2,4", "q_len=20"),
            ("op=prefill", "q_len=200"),
        ):
            one, three = (
                self.rows("run", *cases, "--device", "sim:8.0", "--jobs", n) for n in (1, 3)
            )
            self.assertEqual(one, three)

    def test_auto_uses_the_suites_capabilities_and_says_so(self):
        suite = self.write("s.yaml", "cc: [7.5, 12.0]\nsweeps: [{op: prefill, q_len: 8}]")
        self.assertEqual(
            [row["device"] for row in self.rows("run", suite)], ["sim:7.5", "sim:12.0"]
        )
        self.assertIn("Using the simulator", self.headroom("run", suite).stdout)

    def test_a_missing_gpu_is_never_a_fallback(self):
        self.assertIn(
            "no gpu:0", self.headroom("run", "op=prefill", "--device", "gpu:0", exits=3).stderr
        )
        self.assertFalse(self.db.exists())

    def test_refusals_count_only_with_strict(self):
        mixed = ("run", "op=prefill", "q_len=8", "dtype=f16,bf16", "--device", "sim:7.5")
        self.assertEqual([row["status"] for row in self.rows(*mixed)], ["pass", "unsupported"])
        self.headroom(*mixed, "--strict", exits=1)
        (row,) = self.rows("run", "op=prefill", "head_dim=100", "--device", "sim:8.0", exits=3)
        self.assertIn("multiple of 8", row["reason"])

    def test_a_case_too_large_to_simulate_is_refused(self):
        (row,) = self.rows("run", "op=prefill", "q_len=1000000", "--device", "sim:8.0", exits=3)
        self.assertIn("too large to simulate", row["reason"])

    def test_bad_input_exits_2_and_stores_nothing(self):
        for arguments, cause in [
            ("op=prefill q_heads=8 kv_heads=3", "q_heads=8 is not a multiple of kv_heads=3"),
            ("op=prefill head_dims=64", "did you mean 'head_dim'?"),
            ("head_dim=64", "no op is given"),
            ("op=prefill --device sim:6.1", "unknown compute capability"),
            ("op=prefill --kernel prefil_mma", "did you mean 'prefill_mma'?"),
            ("op=prefill --shard 3/2", "is not I/N"),
            ("op=prefill --jobs 0", "--jobs must be"),
            ("op=prefill --json no/such/folder.json", "cannot write"),
            ("op=prefill --plugin none.so", "plugin none.so: No such file"),
            (f"op=prefill --plugin {ROOT}/tests/plugins/future.so", "API version 2"),
            ("missing.yaml", "missing.yaml: No such file"),
            ("", "no cases"),
        ]:
            with self.subTest(arguments):
                self.assertIn(cause, self.headroom("run", *arguments.split(), exits=2).stderr)
                self.assertFalse(self.db.exists())

    def test_shards_partition_the_cases(self):
        cases = ("run", "op=prefill", "q_heads=1", "q_len=1,2,3,4,5,6,7", "--device", "sim:8.0")
        parts = [[row["key"] for row in self.rows(*cases, "--shard", f"{i}/3")] for i in (1, 2, 3)]
        self.assertCountEqual(sum(parts, []), [row["key"] for row in self.rows(*cases)])
        self.assertEqual(sorted(map(len, parts)), [2, 2, 3])

    def test_a_terminal_gets_a_progress_bar(self):
        screen, terminal = pty.openpty()
        subprocess.run(
            [HEADROOM, "run", *SMALL],
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            check=True,
        )
        os.close(terminal)
        self.assertIn(b"[####################] 1/1", os.read(screen, 4096))
        os.close(screen)
        self.assertEqual(self.headroom("run", *SMALL).stderr, "")


class FaultyKernelTest(CliTest):
    def run_faulty(self, kernels, *arguments, exits=1):
        return self.rows(
            "run", *SMALL, "--plugin", FAULTY, "--kernel", kernels, *arguments, exits=exits
        )

    def test_each_flaw_gets_its_status_and_cause(self):
        expected = {
            "scale_off": (
                "wrong",
                None,
                r"expected \S+, actual \S+ at .*query \d+, head \d; .* times the tolerance",
            ),
            "zeros": ("wrong", None, "actual 0 at"),
            "no_writes": ("wrong", None, "actual nan"),
            "changes_input": ("wrong", None, "changed its input 'k' at byte 6"),
            "writes_past_end": ("fault", None, "out"),
            "writes_between_rows": ("fault", "out-of-bounds", "2 bytes between the rows of 'out'"),
            "writes_far_from_rows": ("fault", "out-of-bounds", "'out', which lies in none of"),
            "crashes": ("fault", "crash", "signal 9"),
            "exits": ("fault", "crash", "exited with status 0"),
            "fails": ("fault", "crash", '<a & "b">'),
        }
        for name, (status, fault, reason) in expected.items():
            with self.subTest(name):
                layouts = {"writes_between_rows": "padded", "writes_far_from_rows": "spread"}
                layout = layouts.get(name, "packed")
                flawed, real = self.run_faulty(f"{name},prints,prefill_mma", f"layout={layout}")[
                    ::2
                ]
                self.assertEqual((flawed["kernel"], flawed["status"]), (name, status))
                self.assertEqual(flawed["fault"], fault or flawed["fault"])
                self.assertRegex(flawed["reason"], reason)
                self.assertEqual((real["kernel"], real["status"]), ("prefill_mma", "pass"))

    def test_the_reproducer_repeats_just_that_case(self):
        self.write("it's a plugin.so", FAULTY.read_bytes())
        done = self.headroom(
            "run",
            "op=prefill",
            "q_len=60,80",
            "--device",
            "sim:8.0,sim:8.6",
            "--plugin",
            "it's a plugin.so",
            "--kernel",
            "no_mask_past_70",
            exits=1,
        )
        commands = [
            line.split("reproduce: ")[1]
            for line in done.stdout.splitlines()
            if "reproduce: " in line
        ]
        self.assertEqual(len(commands), 2)
        (row,) = self.rows(*shlex.split(commands[1])[1:], exits=1)
        self.assertEqual(
            (row["case"]["q_len"], row["device"], row["status"]), (80, "sim:8.6", "wrong")
        )

    def test_a_tolerance_factor_applies_to_plugins_alone(self):
        strict = self.run_faulty("scale_off,prefill_mma")
        loose = self.run_faulty("scale_off,prefill_mma", "--tolerance", "100", exits=0)
        self.assertAlmostEqual(
            loose[0]["error_over_tolerance"] * 100, strict[0]["error_over_tolerance"]
        )
        self.assertEqual(loose[1]["error_over_tolerance"], strict[1]["error_over_tolerance"])

    def test_shrink_finds_the_smallest_failing_shape(self):
        report = self.json(
            "run",
            "op=prefill",
            "q_len=150",
            "head_dim=128",
            "batch=2",
            "dtype=bf16",
            "sinks=true",
            "--device",
            "sim:8.0",
            "--plugin",
            FAULTY,
            "--kernel",
            "no_mask_past_70",
            "--shrink",
            exits=1,
        )
        (smallest,) = report["shrunk"]
        self.assertRegex(smallest["key"], r"^op=prefill head_dim=8 kv_len=\d q_heads=1 q_len=71$")

    def test_junit_keeps_text_as_text(self):
        self.run_faulty("fails,prefill_mma", "head_dim=64,100", "--junit", "out.xml")
        suite = ET.parse(self.folder / "out.xml").find("testsuite")
        self.assertEqual(
            [suite.get(key) for key in ("tests", "failures", "skipped")], ["3", "1", "1"]
        )
        self.assertEqual(suite.find("testcase/failure").get("message"), '<a & "b">')
