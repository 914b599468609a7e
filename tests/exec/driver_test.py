"""headroom exec, on a program that uses the driver API alone."""

import json

from tests.cli import ROOT, CliTest

PROGRAMS = ROOT / "tests/exec"


class DriverTest(CliTest):
    def execute(self, scenario, *options, code="kernels.ptx", exits=0):
        command = (PROGRAMS / "driver_only", scenario, PROGRAMS / code)
        done = self.headroom("exec", "--device", "sim:8.6", *options, "--", *command, exits=None)
        self.assertEqual(done.returncode, exits, done.stdout + done.stderr)
        return done

    def test_the_calls_behave_as_on_a_card(self):
        for name in "contexts modules bad_images libraries memory streams entry_points".split():
            for code in ("kernels.ptx", "kernels.fatbin"):
                with self.subTest(name, code=code):
                    self.assertEqual(self.execute(name, code=code).stdout, "reached the end\n")

    def test_a_fault_is_reported_though_nothing_waits_for_it(self):
        for name, place in {
            "overrun": "cuMemAlloc #1",
            "foreign_pointer": "another context",
        }.items():
            with self.subTest(name):
                self.assertRegex(self.execute(name, exits=1).stderr, f"out-of-bounds: .*{place}")

    def test_what_cannot_be_checked_says_why(self):
        self.assertRegex(
            self.execute("missing_call", exits=3).stderr, "cuArrayDestroy.* not simulated"
        )
        self.assertIn("another context", self.execute("foreign_copy", exits=3).stderr)
        self.assertIn("cubin", self.execute("modules", code="kernels.cubin", exits=3).stderr)

    def test_a_fat_binary_that_is_cut_short_is_refused(self):
        cut = self.folder / "cut.fatbin"
        cut.write_bytes((PROGRAMS / "kernels.fatbin").read_bytes()[:100])
        self.assertIn("cut short", self.execute("modules", code=cut, exits=10).stderr)

    def test_each_kernel_gets_a_row(self):
        (row,) = json.loads(self.execute("streams", "--json", "-").stdout)["results"]
        self.assertEqual((row["kernel"], row["status"]), ("scale", "pass"))
        self.assertEqual(row["counters"]["global_write_sectors"], 2)
