"""The report's page and plots."""

import html
import re

from tests.made_up import HOSTILE, simulated, speed_sweep, timed
from tests.report_case import ReportCase, section, spots, table_rows


class ReportTest(ReportCase):
    def test_a_matrix_leads_and_its_cells_open_maps_and_reasons(self):
        rows = [simulated(d, kv, cc) for cc in ("8.0", "9.0") for d in (64, 128) for kv in (1, 8)]
        rows[-1] |= {"status": "wrong", "reason": "row 3 is off"}
        rows[0] |= {"status": "unsupported", "reason": "too big"}
        self.store(rows)
        page, figures = self.report()
        self.assertIn("1 result fails", page)
        cells = re.findall(r"<a class=(\w+) href=#(cell[\w-]+) [^>]*>([^<]*)", page)
        self.assertEqual(cells, [("part", "cell-0-0", "3/4"), ("bad", "cell-0-1", "✗ 1")])
        self.assertLess(page.index("class=matrix"), page.index("<figure"))
        older = figures["prefill on sim:8.0"]
        self.assertEqual((older.count("✓ 1"), older.count("–")), (3, 1))
        self.assertIn("✗ 1", figures["prefill on sim:9.0"])
        panels = dict(re.findall(r"(?s)<aside id=([\w-]+)>(.*?)</aside>", page))
        self.assertEqual(
            table_rows(panels["cell-0-1"])[0][-1], "row 3 is off" + rows[-1]["reproducer"]
        )
        self.assertIn("too big", panels["cell-0-0"])
        self.assertIn("48%", figures["prefill: shared memory against the limit"])
        self.assertIn("error / tolerance (ratio)", figures["prefill: error against the tolerance"])
        self.assertTrue(all("simulated" in texts for texts in figures.values()))
        self.assertIn("Not measured", page)

    def test_a_section_with_nothing_in_it_is_left_out(self):
        for row, expected in (simulated(), ["counters", "limits"]), (timed(), ["speed"]):
            self.db.unlink(missing_ok=True)
            self.store([row])
            names = re.findall(r"<section id=([\w-]+)", self.report()[0])
            self.assertEqual(names, ["verdict", "matrix", *expected, "runs"])

    def test_a_kernel_stands_beside_a_peer_from_another_run(self):
        self.store([simulated(128, kernel="alone"), simulated(instructions=3000, spill_bytes=8)])
        self.store([simulated(kernel="peer", instructions=1500, registers=64)])
        rows = table_rows(section(self.report()[0], "counters"))
        self.assertEqual(
            [(row[2], row[4]) for row in rows[:2]], [("mma", "2.00×"), ("peer", "1.00×")]
        )
        self.assertEqual(
            [(row[3], row[4], row[10], row[11]) for row in rows[2:]],
            [
                ("mma", "3,000", "100", "8"),
                ("peer", "1,500", "64", "0"),
                ("alone", "1,000", "100", "0"),
            ],
        )

    def test_a_later_result_replaces_a_refusal(self):
        self.store([simulated(status="not-built", kernel=None), simulated(128)])
        self.store([simulated()])
        self.assertIn(">✓ 2</a>", self.report()[0])
        self.assertIn(">✓ 1</a>", self.report("--head", "2")[0])

    def test_throughput_stands_beside_the_peers(self):
        self.store(list(speed_sweep("ours", 300)), list(speed_sweep("peer", 600)))
        _, figures = self.report()
        for title, axis in [
            ("prefill f16, head dim 128 on Card", "length (tokens)"),
            ("prefill f16, length 16384 on Card", "head dim (channels)"),
            ("Roofline on Card", "arithmetic intensity (FLOP/byte)"),
        ]:
            expected = {"ours", "peer", "measured", "throughput (TFLOP/s)", axis}
            self.assertLessEqual(expected, set(figures[title]))

    def test_each_tools_way_of_naming_a_sweep_gives_a_scaling_plot(self):
        forms = {
            "sort/{}/threads:2": ("sort", "argument 1"),
            "scan<float>/size:{}": ("scan", "size"),
            "copy T=U8 Elements=2^{}": ("copy", "Elements"),
            "a/b.py::test_sum[f16-{}]": ("a/b.py::test_sum", "argument 1"),
            "b.py::test_fib_{}": ("b.py::test_fib", "argument 1"),
        }
        self.store(
            [timed(form.format(n), 10.0 * n) for form in forms for n in (2, 8, 20)]
            + [timed("lone/4")]
        )
        page, figures = self.report()
        self.assertEqual(set(figures), {f"{stem} on Card" for stem, _ in forms.values()})
        for stem, axis in forms.values():
            self.assertLessEqual({axis, "time (µs)"}, set(figures[f"{stem} on Card"]))
        self.assertIn(
            "copy T=U8 Elements=2^20\nElements: 1048576\ntime (µs): 200",
            map(str.strip, spots(page)),
        )

    def test_a_sweeps_lines_are_named_by_what_sets_them_apart(self):
        names = [f"sdpa {kind} q={n} kv={n} heads=8" for kind in ("fwd", "bwd") for n in (1, 2, 4)]
        self.store([timed(name) for name in names], label="old")
        self.store([timed(name, 99.0) for name in names], label="new")
        page, figures = self.report("--base", "old", "--head", "new")
        self.assertLessEqual({"q", "fwd", "bwd", "before"}, set(figures["sdpa on Card"]))
        self.assertIn("q: 4\ntime (µs): 100\nbwd, before\nfwd, before", "|".join(spots(page)))

    def test_no_plot_is_drawn_empty_or_left_over(self):
        self.store([simulated()])
        self.report()
        self.store([timed()])
        page, figures = self.report("--head", "2")
        self.assertEqual(figures, {})
        self.assertIn("100 us", page)

    def test_extreme_figures_are_drawn(self):
        for scale in (1e-300, 1, 1e300):
            rows = [row | {"time_us": scale} for row in speed_sweep(str(scale), 1)]
            self.store([*rows, simulated(error_over_tolerance=scale), timed(time_us=scale)])
            self.assertIn("prefill: error against the tolerance", self.report()[1])

    def test_hostile_text_stays_text(self):
        kernel = '=1 "a\'s" `touch pwned` <script>& %s @x \\ é'
        row = simulated(name=HOSTILE, op=kernel[:31], kernel=kernel, reason=HOSTILE)
        for status in ("pass", "pass", "wrong"):
            rows = [row | {"status": status}, *speed_sweep(kernel, 300)]
            self.store(rows, label=HOSTILE, commit="%s`<'\"\n")
        page, figures = self.report()
        self.assertIn(HOSTILE, html.unescape(page))
        self.assertIn(kernel, figures["Roofline on Card"])
        self.assertEqual(list(self.folder.rglob("pwned")), [])

    def test_without_gnuplot_or_results_there_is_no_verdict(self):
        self.assertIn("no database", self.headroom("report", "--out", "out", exits=3).stderr)
        self.store([simulated()])
        self.env["PATH"] = str(self.folder)
        self.assertIn("apt-get install", self.headroom("report", "--out", "out", exits=3).stderr)
        self.assertFalse((self.folder / "out").exists())
