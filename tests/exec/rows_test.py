"""The rows that `headroom exec` gives with --json, --junit or --db."""

import shlex
from xml.etree import ElementTree

from tests.cli import ROOT, CliTest

COUNTED = ROOT / "tests/exec/counted"
FILL = "(anonymous namespace)::fill"


class ExecRowsTest(CliTest):
    def by_kernel(self, *program, exits=0, **settings):
        self.env |= settings
        rows = self.rows("exec", "--device", "sim:8.0", *(program or [COUNTED]), exits=exits)
        return {row["kernel"]: row for row in rows}

    def test_each_kernel_has_its_own_counters_and_resources(self):
        rows = self.by_kernel()
        self.assertEqual(
            {
                name: [row["counters"][f"global_{way}_sectors"] for way in ("read", "write")]
                for name, row in rows.items()
            },
            {FILL: [0, 128], "gather<1>": [8, 8], "gather<8>": [32, 4]},
        )
        self.assertEqual({row["status"] for row in rows.values()}, {"pass"})
        self.assertEqual(rows[FILL]["resources"]["shared_bytes"], 2048)
        self.assertGreater(rows[FILL]["resources"]["registers"], 0)
        self.assertFalse(self.db.exists())

    def test_child_processes_add_up(self):
        script = self.write("twice.sh", f"'{COUNTED}' & '{COUNTED}'; wait")
        rows = self.by_kernel("sh", script)
        self.assertEqual(rows["gather<8>"]["counters"]["global_read_sectors"], 64)

    def test_a_fault_goes_to_its_kernel(self):
        rows = self.by_kernel(THREADS="33", exits=1)
        self.assertEqual(
            {name: (row["status"], row["fault"]) for name, row in rows.items()},
            {
                FILL: ("pass", None),
                "gather<1>": ("fault", "out-of-bounds"),
                "gather<8>": ("unchecked", None),
            },
        )

    def test_a_failure_that_is_no_kernels_has_a_row_of_its_own(self):
        self.assertIn("status 7", self.by_kernel(STATUS="7", exits=7)[None]["reason"])
        self.assertEqual(
            self.by_kernel(STATUS="0", SHARED="99999", exits=1)[None]["fault"], "launch-limit"
        )
        self.assertIn("no kernel", self.by_kernel("true", exits=3)[None]["reason"])

    def test_junit_names_the_devices_that_were_not_reached(self):
        self.env["STATUS"] = "7"
        done = self.headroom(
            "exec", "--device", "sim:8.0,sim:9.0", "--junit", "r.xml", COUNTED, exits=7
        )
        self.assertIn("its own output", done.stdout)
        suite = ElementTree.parse(self.folder / "r.xml").find("testsuite")
        self.assertEqual(
            [suite.get(key) for key in ("tests", "failures", "errors")], ["5", "1", "1"]
        )

    def test_a_program_that_cannot_start_stores_nothing(self):
        kept = self.write("r.json", "old")
        self.headroom(
            "exec",
            "--device",
            "sim:8.0,sim:9.0",
            "--json",
            kept,
            "--db",
            self.db,
            "./none",
            exits=2,
        )
        self.assertEqual(kept.read_text(), "old")
        self.assertIn("no runs", self.headroom("runs", exits=3).stderr)

    def test_the_gate_compares_them(self):
        plain = dict(self.env)
        for label, settings, exits, named in [
            ("base", {}, None, ""),
            ("same", {}, 0, ""),
            ("shared", {"SHARED": "47104"}, 1, "fill"),
            ("work", {"GATHERS": "3"}, 1, "gather<1>"),
            ("fails", {"STATUS": "1"}, 1, "status 1"),
        ]:
            with self.subTest(label):
                self.env = plain | settings
                self.headroom(
                    "exec",
                    "--device",
                    "sim:8.0",
                    "--db",
                    self.db,
                    "--label",
                    label,
                    COUNTED,
                    exits=None,
                )
                done = self.headroom("gate", "--base", "base", "--head", label, exits=exits)
                self.assertIn(named, done.stdout)

    def test_a_findings_reproducer_shows_that_kernels_figure_beside_the_bases(self):
        for settings in ({}, {"SHARED": "47104"}):
            self.env |= settings
            self.headroom("exec", "--device", "sim:8.0", "--db", self.db, COUNTED)
        (cause,) = self.json("gate", exits=1)["causes"]
        shown = self.headroom(*shlex.split(cause["reproducer"])[1:]).stdout
        self.assertRegex(shown, r"fill on sim:8.0\n  shared_bytes: base 2048, here 4\d{4} ")
        self.assertEqual(shown.count("base "), 1)
