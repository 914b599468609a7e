"""--by-line gives each line's share of the counters, worst first."""

import contextlib
import re
import shlex
import sqlite3

from tests.findings.case import DEVICE, FIRST_PTX_LINE, SMALL, FindingsTest, line_of, program

STRIDED = "mad.lo.u32 %r1, %t, {}, %r0;", "st.shared.u32 [%r1], %t;"


class LinesTest(FindingsTest):
    def assert_sums(self, row):
        for name, total in row["counters"].items():
            self.assertEqual(sum(line["counters"][name] for line in row["lines"]), total, name)

    def test_the_lines_add_up_to_the_counters_under_every_command(self):
        for arguments in (
            ("run", *SMALL, "q_heads=2,4", "--device", "sim:7.5,sim:9.0", "--schedules=2"),
            ("run", "op=decode", "q_heads=4", "kv_heads=2", "tp=2", "kv_len=600", *DEVICE),
            self.replay("hazard"),
            (*self.launch(STRIDED[0].format(8), STRIDED[1], blocks=9000), "-j4"),
            program("transpose", "hazard", "transpose"),
        ):
            with self.subTest(arguments[0]):
                plain, _ = self.both(*arguments)
                rows, _ = self.both(arguments[0], "--by-line", *arguments[1:])
                for row, other in zip(rows, plain, strict=True):
                    self.assert_sums(row)
                    self.assertEqual(row["counters"], other["counters"])
                    self.assertNotIn("lines", other)

    def test_inlined_code_is_told_apart_by_the_kernels_own_line(self):
        (row,), text = self.both(*program("transpose", options=["--by-line"]))
        conflicts, scattered, *others = row["lines"]
        self.assertEqual(conflicts["counters"]["shared_bank_conflicts"], 31)
        self.assertEqual(scattered["counters"]["global_write_sectors"], 32)
        self.assertEqual((scattered["line"], scattered["inlined_at"]), (line_of("scattered"), None))
        loads = [line for line in (conflicts, *others) if line["line"] == line_of("load")]
        self.assertEqual(
            [line["inlined_at"]["line"] for line in loads],
            [line_of("by column"), line_of("by row")],
        )
        self.assertRegex(
            text,
            rf"instructions  line\n +31 +32 +0 +0 +\d+  \S*kernels.cuh:{line_of('load')}, "
            rf"inlined at \S*kernels.cuh:{line_of('by column')} "
            rf"through kernels.cuh:{line_of('column')}\n",
        )

    def test_a_long_table_keeps_its_sums(self):
        launch = self.launch(*["add.u32 %t, %t, 1;"] * 100)
        (row,), text = self.both(*launch, "--by-line")
        shown = re.findall(r"(\d+)  (?:PTX line|\d+ other lines)", text)
        self.assertLess(len(shown), 40)
        self.assertEqual(sum(map(int, shown)), row["counters"]["instructions"])

    def test_the_gates_command_leads_to_the_line(self):
        for stride in (4, 128):
            launch = self.launch(STRIDED[0].format(stride), STRIDED[1], threads=32)
            self.headroom(*launch, "--db", self.db)
        (command,) = re.findall(r"\$ (.*)", self.headroom("gate", exits=1).stdout)
        text = self.headroom(*shlex.split(command)[1:]).stdout
        self.assertRegex(
            text, rf"  line\n +31 +32 +0 +0 +1  PTX line {FIRST_PTX_LINE + 1} `st.shared"
        )

    def test_the_report_names_the_line_once_it_has_been_counted(self):
        def page():
            self.headroom("report", "--out", "out", "--base", "1", "--head", "2")
            return (self.folder / "out/index.html").read_text()

        for stride in (4, 128):
            launch = self.launch(STRIDED[0].format(stride), STRIDED[1], threads=32)
            self.headroom(*launch, "--db", self.db)
        self.assertNotIn("PTX line", page())
        self.headroom(*launch, "--by-line", "--db", self.db)
        self.assertRegex(
            page(), rf"PTX line {FIRST_PTX_LINE + 1} `st.shared[^<]*</code><td[^>]*>31<"
        )

    def test_run_stores_them(self):
        (row,) = self.rows("run", *SMALL, *DEVICE, "--by-line")
        query = "SELECT sum(json_extract(value, '$.instructions')) FROM lines, json_each(by_place)"
        with contextlib.closing(sqlite3.connect(self.db)) as db:
            self.assertEqual(db.execute(query).fetchone(), (row["counters"]["instructions"],))

    def test_a_resumed_run_would_lack_them(self):
        done = self.headroom("run", *SMALL, *DEVICE, "--by-line", "--resume", exits=2)
        self.assertIn("--by-line", done.stderr)
