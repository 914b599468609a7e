"""A hazard is printed once and listed in its row, and --pedantic makes it a fault."""

import json
import sqlite3
from xml.etree import ElementTree

from tests.findings.case import DEVICE, HERE, SMALL, FindingsTest, plugin, program
from tests.standin.gpu import TINY, GpuTest

SPLIT_BARRIER = (
    "setp.lt.u32 %p, %t, 32; @%p bra first;",
    "bar.sync 0; ret;",
    "first: bar.sync 0;",
)


def printed(stderr):
    return [line.removeprefix("hazard: ") for line in stderr.splitlines() if line[:7] == "hazard:"]


class HazardsTest(FindingsTest):
    def test_every_command_warns_once_and_fails_when_pedantic(self):
        for name, command in self.commands("hazard", *SPLIT_BARRIER).items():
            with self.subTest(name):
                rows, stderr = self.both(*command())
                self.assertEqual(printed(stderr), rows[0]["hazards"])
                self.assertRegex(
                    rows[0]["hazards"][0], r"^kernel (sample::split_barrier|kernel<4>),"
                )
                for row in rows:
                    self.assertEqual((row["status"], row["hazards"]), ("pass", rows[0]["hazards"]))

                (row, *_), stderr = self.both(*command("--pedantic"), exits=1)
                self.assertEqual((row["status"], row["hazards"]), ("fault", []))
                self.assertEqual((row["reason"], printed(stderr)), (rows[0]["hazards"][0], []))
                self.assertEqual(self.follow(row["reproducer"], 1)[0]["reason"], row["reason"])

    def test_the_text_does_not_depend_on_the_host_threads_or_grow_with_the_schedules(self):
        texts = [
            printed(self.headroom(*program("hazard", options=options)).stderr)
            for options in (["-j1"], ["-j4"], ["--schedules=2"])
        ]
        self.assertEqual(len(texts[0]), 1)
        self.assertEqual(texts, [texts[0]] * 3)

    def test_children_whose_output_is_hidden_warn_once(self):
        script = f"'{HERE}/program' hazard 2>/dev/null; '{HERE}/program' hazard 2>/dev/null"
        done = self.headroom("exec", *DEVICE, "--", "sh", "-c", script)
        self.assertEqual(len(printed(done.stderr)), 1)

    def test_it_goes_to_its_own_kernels_row_and_into_every_format(self):
        options = ("--db", self.db, "--junit", "out.xml")
        rows, _ = self.both(*program("transpose", "hazard", options=options))
        (text,) = rows[0]["hazards"]
        self.assertEqual([row["hazards"] for row in rows], [[text], []])
        cases = ElementTree.parse(self.folder / "out.xml").iter("testcase")
        self.assertEqual(
            [case.findtext("system-err") for case in cases], [f"hazard: {text}\n", None]
        )
        for form in ("csv", "jsonl"):
            self.headroom("export", "--format", form, "--out", f"rows.{form}")
            self.headroom("import", f"rows.{form}", "--db", f"{form}.db")
            database = sqlite3.connect(self.folder / f"{form}.db")
            self.addCleanup(database.close)
            first, second = database.execute(
                "SELECT hazards, ptx_target FROM results ORDER BY kernel"
            )
            self.assertEqual((json.loads(first[0]), second), ([text], (None, "sm_80")))

    def test_a_lenient_run_is_not_resumed_by_a_stricter_one(self):
        run = ("run", *SMALL, *plugin("hazard"), "--resume")
        self.assertEqual([self.json(*run)["run"], self.json(*run)["run"]], [1, 1])
        self.assertEqual(self.json(*run, "--pedantic", exits=1)["run"], 2)
        self.assertEqual(self.json(*run, "--schedules=2")["run"], 3)
        self.assertEqual(self.json(*run, "--suppress=race:a@1")["run"], 4)

    def test_each_row_names_the_ptx_that_ran(self):
        rows = self.rows("run", *SMALL, "--device", "sim:9.0", "--pedantic")
        self.assertIn("sm_90a", [row["ptx_target"] for row in rows])
        (row,) = self.rows(*self.launch(), "--device", "sim:9.0")
        self.assertEqual((row["ptx_target"], row["hazards"]), ("sm_80", []))


class OnGpuTest(GpuTest):
    def test_the_simulators_options_are_refused(self):
        self.write("none", "")
        for option in (
            "--pedantic",
            "--schedules=2",
            "--suppress=race:a@1",
            "--suppressions=none",
            "--by-line",
        ):
            done = self.headroom("run", *TINY, "--device", "sim:8.0,gpu:0", option, exits=2)
            self.assertIn(f"{option.split('=')[0]} needs the simulator", done.stderr)
