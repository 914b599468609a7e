"""import, export, merge and runs."""

import csv
import io
import json
import sqlite3
from contextlib import closing

from tests.made_up import HOSTILE, HistoryTest, simulated, timed


def repetition(name, time, unit="ns", **more):
    return {"name": name, "run_type": "iteration", "real_time": time, "time_unit": unit} | more


def aggregate(name, statistic, time):
    more = {"run_name": name, "run_type": "aggregate", "aggregate_name": statistic}
    return repetition(f"{name}_{statistic}", time, **more)


def nvbench_state(device, axes, skipped=False, **seconds):
    summaries = [
        {"tag": f"nv/{tag.replace('_', '/')}", "data": [{"name": "value", "value": str(value)}]}
        for tag, value in seconds.items()
    ]
    state = {"name": f"Device={device} {axes}", "device": device, "summaries": summaries}
    return state | {"is_skipped": skipped}


def nvbench(*states, major=1):
    return {
        "meta": {"version": {"json": {"major": major}}},
        "devices": [{"id": i, "name": f"Card {i}", "sm_version": 860} for i in (0, 1)],
        "benchmarks": [{"name": "copy", "states": states}],
    }


class ImportTest(HistoryTest):
    def import_json(self, document):
        counts = self.json("import", self.write("file.json", json.dumps(document, indent=1)))
        return counts, self.exported()

    def import_gbench(self, *entries):
        counts, rows = self.import_json({"context": {"num_cpus": 8}, "benchmarks": entries})
        return counts, {row["name"]: row for row in rows}

    def test_google_benchmark_units_become_microseconds(self):
        _, rows = self.import_gbench(*(repetition(u, 2, u) for u in ("ns", "us", "ms", "s")))
        times = {name: row["time_us"] for name, row in rows.items()}
        self.assertEqual(times, {"ns": 0.002, "us": 2, "ms": 2000, "s": 2e6})

    def test_repetitions_are_samples_and_aggregates_are_not(self):
        counts, rows = self.import_gbench(
            *(repetition(name, t, "us") for t in (1, 9, 2) for name in ("a", "b_mean")),
            aggregate("a", "mean", 4),
            aggregate("a", "stddev", 99),
            {"name": "a_BigO", "run_name": "a", "run_type": "aggregate", "aggregate_name": "BigO"},
            aggregate("summary only", "median", 5000),
            aggregate("summary only", "mean", 7000),
        )
        self.assertEqual(counts, {"imported": 3, "skipped": 0})
        self.assertEqual((rows["a"]["time_us"], rows["a"]["samples_us"]), (2, [1, 9, 2]))
        self.assertEqual(rows["b_mean"]["time_us"], 2)
        self.assertEqual(rows["summary only"]["time_us"], 5)

    def test_what_was_not_timed_is_skipped_with_its_reason(self):
        counts, rows = self.import_gbench(
            repetition("counter", 5, rate=float("nan"), ratio=float("inf")),
            repetition("nan", float("nan")),
            repetition("skip", 0, skipped=True, skip_message="no AVX"),
            repetition("error", 0, error_occurred=True, error_message="bad sum"),
        )
        self.assertEqual(counts, {"imported": 1, "skipped": 3})
        self.assertEqual([row["time_us"] for row in rows.values()], [0.005, None, None, None])
        self.assertEqual((rows["error"]["status"], rows["error"]["reason"]), ("fault", "bad sum"))
        self.assertEqual(rows["skip"]["status"], "unsupported")

    def test_long_names_stay_distinct(self):
        _, rows = self.import_gbench(*(repetition("x" * 600 + end, 1) for end in "ab"))
        self.assertEqual(len({row["key"] for row in rows.values()}), 2)

    def test_nvbench_states_are_cases_on_their_devices(self):
        counts, rows = self.import_json(
            nvbench(
                nvbench_state(0, "T=U8", cold_time_gpu_mean=0.004, cold_time_gpu_median=0.002),
                nvbench_state(1, "T=U8", cold_time_cpu_mean=9, cold_time_gpu_mean=0.001),
                nvbench_state(0, "T=U16", skipped=True),
                nvbench_state(0, "T=U32", batch_time_gpu_mean=0.5),
            )
        )
        self.assertEqual(counts, {"imported": 3, "skipped": 1})
        self.assertEqual(
            [(row["name"], row["device_name"], row["cc"], row["time_us"]) for row in rows[:3]],
            [
                ("copy T=U8", "Card 0", "8.6", 2000),
                ("copy T=U8", "Card 1", "8.6", 1000),
                ("copy T=U16", "Card 0", "8.6", None),
            ],
        )
        self.assertEqual(rows[3]["timing"]["mode"], "batch")

    def test_nvbench_bandwidths_are_stored_exported_and_shown(self):
        state = nvbench_state(0, "T=U8", cold_time_gpu_mean=0.004, cold_time_gpu_median=0.002)
        for tag, value in (("bytes_per_second", 123e9), ("utilization", 0.123)):
            data = [{"name": "value", "value": str(value)}]
            state["summaries"].append({"tag": f"nv/cold/bw/global/{tag}", "data": data})
        _, (row,) = self.import_json(nvbench(state))
        self.assertEqual(row["bytes"], 492e6)
        figures = [row["timing"][key] for key in ("gbps", "peak_gbps", "roofline_share")]
        self.assertEqual(figures, [246, 1000, 0.246])
        ceilings = {"peak_gbps": 900, "peak_tflops": 50}
        self.store([timed(device_name="Card 0", cc="8.6", flops=1e9, bytes=1e6, timing=ceilings)])
        self.headroom("report", "--out", "out")
        page = (self.folder / "out/index.html").read_text()
        self.assertIn(">246<td class=number>24.6%", page)
        self.assertIn("The ceilings are 900 GB/s", page)

    def test_nvbench_errors_are_faults_and_whatever_has_no_time_is_named(self):
        document = nvbench(
            nvbench_state(0, "T=U8", skipped=True) | {"skip_reason": "too big"},
            nvbench_state(0, "T=U16", skipped=True) | {"skip_reason": "Unexpected error: 700"},
        )
        document["benchmarks"].append({"name": "empty", "states": None})
        notes = self.headroom("import", self.write("nv.json", json.dumps(document))).stderr
        self.assertIn("skipped copy T=U8, as unsupported: too big", notes)
        self.assertIn("skipped copy T=U16, as fault: Unexpected error: 700", notes)
        self.assertIn("benchmark empty has no states", notes)

    def test_a_bad_file_names_its_cause_and_nothing_is_stored(self):
        self.store([timed("kept")])
        good = self.lines([timed()])
        row = json.dumps(timed())
        for text, cause in [
            ('{"hello": 1}', "unknown layout"),
            ("[1, 2]", "unknown layout"),
            ("some,words\n1,2\n", "unknown layout"),
            ('{"benchmarks": [{"name": "pytest", "stats": {}}]}', "stats.median"),
            ('{"benchmarks": [{"name": "a"}]}', "no real_time"),
            ('{"benchmarks": []}', "no results"),
            ("", "no results"),
            ('{"benchmarks": [\n{"name": ', "bad:2: not valid JSON"),
            (json.dumps({"benchmarks": [repetition("a", 1, "days")]}), "time_unit 'days'"),
            (json.dumps(nvbench(major=2)), "unsupported version"),
            ('{"devices": [], "benchmarks": []}', "unsupported version"),
            (f'{{"time_us": 1}}\n{row}', "bad:1: a result needs a 'name'"),
            (f"{row}\n{row[:-5]}", "bad:2: the line"),
            (f'{row}\n\n{{"name": "a", "time_us": "fast"}}', "bad:3: 'time_us' is fast"),
            ('{"name": "a", "status": "passed"}', "did you mean 'pass'"),
            (json.dumps(simulated(time_us=3)), "cannot have a time"),
            ("name,time_ms\na,1\n", "one of 'time_us'"),
            ("name,median\na,1\n", "bad:2: unknown unit"),
            ("name,time_us,Time US\na,1,2\n", "bad:1: two columns are named 'time_us'"),
            ("name,time_us,stauts\na,1,wrong\n", "bad:2: column 'stauts' says 'wrong'"),
            ("name,real_time,time_unit\na,1,ns\n", "--benchmark_out_format=json"),
            ("Benchmark,Device,Skipped\na,0,No\n", "nvbench's --json"),
            ("name;time_us\na;1,5\n", "bad:2: 'time_us' is 1,5"),
            ("name,time_us\na,1,5\n", "bad:2: 3 cells"),
        ]:
            with self.subTest(text):
                done = self.headroom("import", good, self.write("bad", text), exits=2)
                self.assertIn(cause, done.stderr)
        self.assertEqual([row["name"] for row in self.exported()], ["kept"])

    def test_an_unknown_layout_makes_no_database(self):
        self.headroom("import", self.write("bad", "{}"), exits=2)
        self.assertFalse(self.db.exists())

    def test_a_file_counts_once_under_each_label(self):
        path = self.lines([timed(kernel="a"), timed(kernel="b"), timed("other")])
        self.assertEqual(self.json("import", path), {"imported": 2, "skipped": 0})
        self.assertEqual(self.json("import", path), {"imported": 0, "skipped": 2})
        self.assertEqual(self.json("import", path, "--label", "x")["imported"], 2)
        self.assertEqual([run["results"] for run in self.json("runs")["runs"]], [3, 3])

    def fill(self):
        self.store([simulated(), simulated(128, status="wrong", reason="a,\r\n'b'")], label=HOSTILE)
        self.store([timed("'é", samples_us=[1.25, 0.1, 3e-5])], label="-1", commit="abcdef12")
        return self.exported()

    def test_exports_come_back_the_same(self):
        original = self.fill()
        self.assertEqual(original[0]["run"]["label"], HOSTILE)
        for name in ("all.jsonl", "all.csv"):
            self.headroom("export", "--out", name)
            saved = (self.folder / name).read_bytes()
            self.write(name, b"\xef\xbb\xbf" + saved.replace(b"]\n", b"]\r\n\r\n") + b"\r\n")
            self.assertEqual(self.json("import", name)["imported"], 0)
            self.headroom("import", name, "--db", f"{name}.db")
            self.assertEqual(self.exported("--db", f"{name}.db"), original)

    def test_tables_as_other_tools_save_them(self):
        for text in [
            "NAME;Time_US;resources.registers\r\n\r\na, b; 1.5 ;96.0\r\n;;\r\n",
            'name\ttime_us\tresources.registers\t\n"a, b"\t1.5\t96\t',
            '[{"name": "a, b", "time_us": "1.5", "resources": {"registers": 96.0}}]',
        ]:
            self.assertEqual(self.json("import", self.write("table", text))["imported"], 1)
        seen = {(r["name"], r["time_us"], r["resources"]["registers"]) for r in self.exported()}
        self.assertEqual(seen, {("a, b", 1.5, 96)})

    def test_quotes_as_people_type_them(self):
        names = {
            '5" disk': '5" disk',
            '"fast" kernel ': "fast kernel",
            ' " a,""b""\r\nc " ': ' a,"b"\r\nc ',
            'x "y"': 'x "y"',
        }
        text = "name,time_us\r" + "".join(f"{cell},1\n" for cell in names)
        self.headroom("import", self.write("table", text))
        self.assertEqual([row["name"] for row in self.exported()], list(names.values()))
        for last, cause in [
            ("z,slow", "bad:7: 'time_us' is slow"),
            ('\n"z,1\ny,1\n', "bad:8: a quote is never closed"),
            ("z" + ",1" * 256, "bad:7: more than 256 columns"),
        ]:
            done = self.headroom("import", self.write("bad", text + last), exits=2)
            self.assertIn(cause, done.stderr)

    def test_a_spreadsheets_additions_are_named_and_change_nothing(self):
        header = "Name|Device Name|Time (us)|Owner|\r\n"
        text = f"sep=|\r\nNightly, by name\r\n{header}a|L4|1.5|me|x\r\n{header}Total:||1.5\r\n"
        notes = self.headroom("import", self.write("table", text)).stderr.splitlines()
        rows = [(row["name"], row["device_name"], row["time_us"]) for row in self.exported()]
        self.assertEqual(rows, [("a", "L4", 1.5)])
        expected = [
            "line 2 is above",
            "column 'Owner'",
            "column 5 has no name",
            "line 6 is a total",
        ]
        for note, words in zip(notes, expected, strict=True):
            self.assertIn(words, note)

    def test_a_case_that_is_named_total_is_kept(self):
        self.store([timed("total")])
        self.headroom("export", "--out", "all.csv")
        failure = self.write("failure.csv", "name,status\nTotal,wrong\n")
        self.assertEqual(self.json("import", "all.csv", failure, "--db", "new.db")["imported"], 2)

    def test_unknown_keys_are_named_once_and_our_own_never(self):
        path = self.lines([timed(name, owner="me", timing={"modus": "graph"}) for name in "ab"])
        notes = self.headroom("import", path).stderr.splitlines()
        self.assertEqual([note.split("'")[1] for note in notes], ["owner", "timing.modus"])
        self.headroom("run", "op=decode", "kv_len=16", "--device", "sim:8.0", "--json", "run.json")
        for name in ("all.jsonl", "all.csv"):
            self.headroom("export", "--out", name)
        self.assertEqual(self.headroom("import", "run.json", "all.jsonl", "all.csv").stderr, "")

    def test_a_runs_json_can_be_imported_and_gated(self):
        self.headroom("run", "op=prefill", "q_len=16", "--device", "sim:8.0", "--json", "run.json")
        self.assertEqual(self.json("gate", "--base", "run.json")["compared"], 1)

    def test_csv_cells_are_never_formulas(self):
        self.fill()
        rows = list(csv.DictReader(io.StringIO(self.headroom("export", "--format=csv").stdout)))
        self.assertEqual([row["run.label"] for row in rows], ["'" + HOSTILE] * 2 + ["'-1"])

    def test_export_does_not_replace_the_database(self):
        self.fill()
        self.headroom("export", "--out", self.db, exits=2)
        self.assertEqual(len(self.exported()), 3)

    def test_merging_twice_adds_nothing_twice(self):
        original = self.fill()
        self.assertEqual(self.json("merge", self.db, "--db", "all.db")["added"], 3)
        self.assertEqual(self.json("merge", self.db, "all.db", "--db", "all.db")["added"], 0)
        self.assertEqual(self.json("merge", "all.db")["added"], 0)
        self.store([timed("later")])
        self.headroom("merge", self.db, "missing.db", "--db", "all.db", exits=2)
        self.assertEqual(self.exported("--db", "all.db"), original)

    def test_the_documented_views(self):
        self.fill()
        with closing(sqlite3.connect(self.db)) as db:
            for query, expected in [
                ("SELECT name, status FROM failures", [("prefill d128 kv1", "wrong")]),
                ("SELECT time_us FROM samples ORDER BY sample", [(1.25,), (0.1,), (3e-5,)]),
                ("SELECT passed, failed FROM run_summaries", [(1, 1), (1, 0)]),
                ("SELECT count(*) FROM results WHERE axes ->> 'head_dim' = 64", [(1,)]),
                ("PRAGMA foreign_key_check", []),
            ]:
                self.assertEqual(db.execute(query).fetchall(), expected)


class ExtrasTest(HistoryTest):
    def forms(self, *rows):
        """Gives the paths of the rows as CSV, as JSON Lines and as a JSON array."""
        text = io.StringIO()
        writer = csv.DictWriter(text, {key: None for row in rows for key in row})
        writer.writeheader()
        writer.writerows(rows)
        path = self.lines(rows)
        return [
            self.write(f"{self.file_count}.csv", text.getvalue()),
            path,
            self.write(f"{self.file_count}.json", json.dumps(rows, indent=1)),
        ]

    def assert_read(self, rows, key, expected):
        for path in self.forms(*rows):
            with self.subTest(rows=rows, path=path):
                self.headroom("import", path, "--db", f"{path}.db")
                self.assertEqual(
                    [row[key] for row in self.exported("--db", f"{path}.db")], expected
                )

    def test_what_tells_rows_of_one_name_apart_joins_their_names(self):
        for extras, suffixes in [
            ([{"size": 1}, {"size": 2.0}, {"size": 2}], [" size=1", " size=2", " size=2"]),
            ([{"GPU": "H100"}, {"GPU": "A100"}], [" gpu=H100", " gpu=A100"]),
            ([{}, {"size": 2}, {}], ["", " size=2", ""]),
            ([{"bytes": 8}, {"bytes": 16}], [" bytes=8", " bytes=16"]),
            ([{"n": 1, "score": 0.3}, {"n": 2, "score": 0.4}], [" n=1", " n=2"]),
            (
                [{"m": 1, "n": 1}, {"m": 1, "n": 2}, {"m": 2, "n": 1}],
                [" m=1 n=1", " m=1 n=2", " m=2 n=1"],
            ),
            ([{"size": 1, "kernel": "a"}, {"size": 2, "kernel": "b"}], ["", ""]),
            ([{"size": 1, "Trial": i, "GB/s": i, "Note": i} for i in (1, 2)], ["", ""]),
        ]:
            rows = [timed("mm", **extra) for extra in extras]
            self.assert_read(rows, "key", ["mm" + suffix for suffix in suffixes])
        self.assert_read([timed("a", size=1), timed("b", size=2)], "name", ["a", "b"])
        self.store([timed("mm", case={"n": n}) for n in (1, 2)])
        self.assertEqual([row["name"] for row in self.exported()], ["mm n=1", "mm n=2"])

    def test_a_faster_size_does_not_hide_a_slower_one(self):
        base = self.write("base.csv", "name,time_us,size\nmm,10,1\nmm,1000,2\n")
        head = self.write("head.csv", "name,time_us,size\nmm,5,1\nmm,2000,2\n")
        done = self.headroom("gate", "--base", base, "--head", head, exits=1)
        self.assertIn("mm size=2", done.stdout)
        self.assertIn("differ in 'size', so it joins their names", done.stderr)

    def test_a_row_that_says_that_it_failed_has_failed(self):
        for extra, status in [
            ({"Status": "wrong"}, "wrong"),
            ({"fault": "race"}, "fault"),
            ({"error_over_tolerance": 50}, "wrong"),
            ({"error_over_tolerance": 1}, "pass"),
            ({"status": "pass", "last week": "failed"}, "pass"),
            ({"Passed": True, "error": "", "errors": 0, "max_error": 1, "two_pass": False}, "pass"),
            ({"error": "none", "result": 0, "note": "error bars are small"}, "pass"),
        ]:
            self.assert_read([timed(**extra)], "status", [status])

    def test_a_failure_under_another_heading_is_refused(self):
        for extra in [
            {"Passed": False},
            {"isCorrect": 0},
            {"Result": "FAILED: no memory"},
            {"error": "illegal address"},
            {"Fault": "race", "status": "pass", "STATUS": "wrong"},
            {"exit code": 139},
            {"status": "pass", "fault": "race"},
            {"unit": "ms"},
        ]:
            for path in self.forms(timed("a", size=1), timed("b", **extra)):
                with self.subTest(extra=extra, path=path):
                    message = self.headroom("import", path, exits=2).stderr.splitlines()[-1]
                    self.assertIn(f"'{list(extra)[-1].lower()}'", message.lower())
        self.headroom("import", self.lines([timed(check={"sum": {"ok": False}})]), exits=2)
        self.assertFalse(self.db.exists())

    def test_a_key_that_is_given_twice_is_refused(self):
        row = '{"name": "b", "status": "wrong", "status": "pass"}'
        for text in (f"{json.dumps(timed())}\n{row}\n", f"[\n{row}]"):
            done = self.headroom("import", self.write("bad", text), exits=2)
            self.assertIn('bad:2: the key "status" is given twice', done.stderr)
        entry = json.dumps(repetition("a", 1, threads=1)).replace("}", ', "threads": 2.0}')
        self.headroom("import", self.write("counter.json", f'{{"benchmarks": [{entry}]}}'))

    def test_an_empty_cell_is_not_zero(self):
        text = "name,status,counters.instructions,counters.tensor_flops,counters.wgmma_flops,"
        text += "resources.shared_bytes,resources.registers\na,pass,7,,0,,50\n"
        self.headroom("import", self.write("rows.csv", text))
        (row,) = self.exported()
        counters = {name: value for name, value in row["counters"].items() if value is not None}
        self.assertEqual(counters, {"instructions": 7, "wgmma_flops": 0})
        self.assertIsNone(row["resources"]["shared_bytes"])
