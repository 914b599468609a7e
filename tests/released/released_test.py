"""The database, exports and baseline of release 0.1.0 open whole. README.md describes them."""

import csv
import io
import json
import re
import sqlite3
from contextlib import closing

from tests.cli import ROOT, CliTest

RELEASED = ROOT / "tests/released"
VIEWS = ("results", "failures", "samples", "run_summaries", "card_checks")


def released(name):
    return (RELEASED / name).read_text(encoding="utf-8")


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def narrowed(new, old):
    """`new` without the keys that have been added since `old`, at any depth."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: narrowed(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(narrowed, new, old))
    return new


def read_views(path):
    """Each view's column names and rows."""
    with closing(sqlite3.connect(path)) as db:
        cursors = {view: db.execute(f"SELECT * FROM {view}") for view in VIEWS}
        return {
            view: ([column[0] for column in cursor.description], cursor.fetchall())
            for view, cursor in cursors.items()
        }


class ReleasedTest(CliTest):
    def setUp(self):
        super().setUp()
        with closing(sqlite3.connect(self.db)) as db:
            db.executescript(released("schema1.sql"))
        self.exported = objects(released("export.jsonl"))

    def assert_keeps(self, new, old):
        self.assertTrue(old)
        self.assertEqual(narrowed(new, old), old)

    def export(self, *arguments):
        return objects(self.headroom("export", *arguments).stdout)

    def upgrade(self):
        self.headroom("merge", self.db)
        with closing(sqlite3.connect(self.db)) as db:
            self.assertGreater(db.execute("PRAGMA user_version").fetchone()[0], 1)
            self.assertEqual(db.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            self.assertEqual(db.execute("PRAGMA foreign_key_check").fetchall(), [])

    def assert_reads_whole(self):
        self.assert_keeps(self.json("runs"), json.loads(released("runs.json")))
        self.assert_keeps(self.export(), self.exported)
        new, old = self.headroom("export", "--format", "csv").stdout, released("export.csv")
        self.assert_keeps(*(list(csv.DictReader(io.StringIO(text))) for text in (new, old)))
        baseline = self.export("base", "--format", "baseline")
        self.assert_keeps(baseline, objects(released("baseline.jsonl")))
        self.assertEqual(self.json("gate", "--base", "base", "--head", "same")["compared"], 3)
        slower = self.json("gate", "--base", "fast", "--head", "slow", exits=1)["findings"]
        self.assertEqual([finding["kind"] for finding in slower], ["slower"] * 2)
        self.assertEqual(self.json("fleet")["groups"][0]["cards"][0]["host"], "node1")
        self.headroom("report", "--out", "pages", "--base", "fast", "--head", "slow")

    def test_readers_get_all_of_the_database_and_leave_it_as_it_is(self):
        before = self.db.read_bytes()
        self.assert_reads_whole()
        self.assertEqual(self.db.read_bytes(), before)

    def test_a_writer_upgrades_it_and_loses_nothing(self):
        self.upgrade()
        self.assert_reads_whole()

    def test_the_views_keep_their_columns_in_place_and_their_rows(self):
        before = read_views(self.db)
        self.upgrade()
        for view, (columns, rows) in read_views(self.db).items():
            with self.subTest(view):
                old_columns, old_rows = before[view]
                self.assertTrue(old_rows)
                self.assertEqual(columns[: len(old_columns)], old_columns)
                self.assertCountEqual([row[: len(old_columns)] for row in rows], old_rows)

    def test_an_upgraded_database_has_the_schema_of_a_new_one(self):
        self.headroom("merge", self.db, "--db", "new.db", exits=3)  # one shard of two is there
        self.assert_keeps(self.export("--db", "new.db"), self.exported)
        self.upgrade()
        schemas = []
        for path in (self.db, self.folder / "new.db"):
            with closing(sqlite3.connect(path)) as db:
                schemas.append(dict(db.execute("SELECT name, sql FROM sqlite_master")))
        self.assertEqual(*schemas)

    def test_a_new_run_is_stored_beside_the_old_ones_and_pairs_with_them(self):
        case = ("op=prefill", "q_heads=1", "q_len=16", "--device", "sim:8.0")
        self.assertEqual(self.json("run", *case)["run"], 13)
        self.assert_keeps(self.export()[:-1], self.exported)
        with closing(sqlite3.connect(self.db)) as db:
            query = "SELECT series_id FROM results WHERE run_id = ? AND position = 0"
            self.assertEqual(*(db.execute(query, [run]).fetchall() for run in (1, 13)))

    def test_the_exports_are_imported_whole(self):
        results = [line for line in self.exported if "card" not in line]
        for name, expected in [("export.jsonl", self.exported), ("export.csv", results)]:
            with self.subTest(name):
                done = self.headroom("import", RELEASED / name, "--db", f"{name}.db")
                self.assertEqual(done.stderr, "")
                self.assert_keeps(self.export("--db", f"{name}.db"), expected)
                self.assertEqual(self.json("import", RELEASED / name)["imported"], 0)

    def test_the_baseline_still_gates(self):
        sides = ("--base", RELEASED / "baseline.jsonl", "--head")
        self.assertEqual(self.json("gate", *sides, "same")["compared"], 3)
        grown = released("baseline.jsonl").replace('"instructions":3222', '"instructions":9000')
        findings = self.json("gate", *sides, self.write("head.jsonl", grown), exits=1)["findings"]
        self.assertEqual([finding["kernel"] for finding in findings], ["prefill_mma"])

    def test_what_a_format_cannot_hold_is_named(self):
        for arguments, note in [
            (("--format", "csv"), "1 qualified card is left out"),
            (("unfinished", "--format", "baseline"), "run 12 is unfinished"),
        ]:
            self.assertIn(note, self.headroom("export", *arguments).stderr)
        self.assertEqual(self.headroom("export").stderr, "")

    def test_the_files_name_no_machine(self):
        for name in ("schema1.sql", "runs.json", "export.jsonl", "export.csv", "baseline.jsonl"):
            text = released(name)
            self.assertNotRegex(text, r"""[\s"'=,]/\w+/""", name)
            self.assertLessEqual(set(re.findall(r'"host":"([^"]*)"', text)), {"node1"}, name)
