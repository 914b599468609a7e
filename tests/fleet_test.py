"""The fleet report, on made-up cards, and `merge` of shards."""

import re
import sqlite3
from contextlib import closing

from tests import synthetic_fleet
from tests.cli import CliTest
from tests.synthetic_fleet import card, slow_down


def flagged(report):
    cards = [one for group in report["groups"] for one in group["cards"]]
    return {(c["host"], c["device"]): c["state"] for c in cards if c["state"] != "pass"}


class FleetTest(CliTest):
    def load(self, cards, *options):
        self.headroom("import", self.write("cards.jsonl", synthetic_fleet.lines(cards)), *options)

    def test_a_thousand_cards_flag_exactly_the_planted_trouble(self):
        synthetic_fleet.write(self.folder)
        self.assertEqual(self.json("import", "fleet.jsonl")["imported"], 1000)
        report = self.json("fleet", "--nodes", "nodes.txt", "--out", "page", "--pages", 6, exits=1)
        planted = {
            ("node013", "gpu:5"): "slow",
            ("node058", "gpu:2"): "slow",
            ("node110", "gpu:0"): "slow",
            ("node031", "gpu:6"): "fail",
            ("node090", "gpu:1"): "fail",
            ("node064", "gpu:3"): "inconclusive",
        }
        self.assertEqual(flagged(report), planted)
        self.assertEqual(
            {node["name"]: node["problem"] for node in report["nodes"]},
            {"node042": "it has 7 cards, and most like it have 8", "node077": "it sent nothing"},
        )
        ranked = report["groups"][0]["cards"]
        self.assertEqual([one["rank"] for one in ranked], list(range(1, 792)))
        self.assertEqual([one["host"] for one in ranked[-3:]], ["node013", "node058", "node031"])
        page = (self.folder / "page/index.html").read_text().partition("<body>")[2]
        self.assertIn("6 of 1000 cards and 2 nodes need attention", page)
        self.assertNotIn("measured", page)
        links = set(re.findall(r"(?:href|src)='([^']*)'", page))
        self.assertEqual(sum(link.startswith("cards/") for link in links), 6)
        for link in links:
            self.assertTrue((self.folder / "page" / link).exists(), link)

    def test_five_percent_below_is_slow_even_of_two(self):
        for share, exits in [(0.951, 0), (0.95, 1)]:
            cards = [card("a", 0), card("a", 1)]
            slow_down(cards[1], "gemm_f32", share)
            self.load(cards, "--label", f"at {share}")
            self.assertEqual(len(flagged(self.json("fleet", f"at {share}", exits=exits))), exits)

    def test_a_card_is_known_by_its_uuid_and_its_latest_record_counts(self):
        first = card("a", 0)
        synthetic_fleet.fail(first, "memory", 1, 0, "")
        self.load([first])
        self.headroom("fleet", exits=1)
        self.load([card("b", 3) | {"uuid": first["uuid"]}])
        (only,) = self.json("fleet")["groups"][0]["cards"]
        self.assertEqual(only["host"], "b")

    def test_a_record_that_lacks_a_check_does_not_pass(self):
        partial = card("a", 0) | {"verdict": "pass"}
        del partial["checks"]["memory"]
        self.load([partial])
        self.assertIn("no answer from memory", self.headroom("fleet", exits=3).stdout)

    def test_the_list_of_nodes(self):
        self.load([card("a1.example.org", 0), card("b", 0)])
        self.write("nodes.txt", "\ufeffA1\r\n\r\nb.example.org # spare\r\n")
        self.headroom("fleet", "--nodes", "nodes.txt")
        self.write("nodes.txt", "a, a1,a\n")
        nodes = self.json("fleet", "--nodes", "nodes.txt", exits=1)["nodes"]
        self.assertEqual([node["name"] for node in nodes], ["a"])
        for text, message in [("b\na[1-4]\n", "nodes.txt:2"), ("\n", "names no node")]:
            self.write("nodes.txt", text)
            self.assertIn(message, self.headroom("fleet", "--nodes", "nodes.txt", exits=2).stderr)

    def test_a_name_in_another_domain_is_another_node_and_a_vast_list_is_refused(self):
        self.load([card("a.one.org", 0)])
        self.write("nodes.txt", "a\na.one\na.two.org\n" * 40000)
        nodes = self.json("fleet", "--nodes", "nodes.txt", exits=1)["nodes"]
        self.assertEqual([node["name"] for node in nodes], ["a.two.org"])
        self.write("nodes.txt", "".join(f"n{i}\n" for i in range(100000)))
        done = self.headroom("fleet", "--nodes", "nodes.txt", exits=2)
        self.assertIn("nodes.txt:20001: more than 20000 nodes", done.stderr)

    def test_text_stays_text(self):
        nasty = "<script>`touch pwned`'\"%s"
        cards = [card(nasty, i, nasty) | {"uuid": f"../../{nasty}{i}"} for i in range(2)]
        synthetic_fleet.overheat(cards[0])
        self.load(cards)
        self.headroom("fleet", "--out", "a/page", exits=1)
        pages = list(self.folder.rglob("*.html"))
        self.assertEqual(
            [page.is_relative_to(self.folder / "a/page") for page in pages], 3 * [True]
        )
        self.assertFalse(any("<script>" in page.read_text() for page in pages))
        self.assertEqual(list(self.folder.rglob("pwned")), [])

    def test_merge_export_and_the_view_carry_cards(self):
        self.load([card("a", 0), card("a", 1)])
        self.assertEqual(self.json("merge", self.db, "--db", "merged.db")["added"], 2)
        self.assertEqual(self.json("merge", self.db, "--db", "merged.db")["added"], 0)
        self.headroom("export", "--db", "merged.db", "--out", "all.jsonl")
        self.headroom("import", "all.jsonl", "--db", "copy.db")
        self.assertEqual(self.json("fleet", "--db", "copy.db"), self.json("fleet"))
        with closing(sqlite3.connect(self.folder / "copy.db")) as db:
            query = "select device, figure, floor from card_checks where name = 'gemm_f32'"
            self.assertEqual(db.execute(query).fetchall(), [("gpu:0", 50, 30), ("gpu:1", 50, 30)])


class ShardTest(CliTest):
    def test_merge_names_missing_and_unfinished_shards(self):
        cases = ["run", "op=prefill", "q_heads=1", "q_len=1,2,3,4,5", "--device", "sim:8.0"]

        def shard(index):
            self.headroom(*cases, "--label", "x", "--shard", f"{index}/5", "--db", f"{index}.db")
            return f"{index}.db"

        files = [shard(1), shard(4)]
        self.assertIn(
            "x has 5 shards; missing: 2-3, 5", self.headroom("merge", *files, exits=3).stdout
        )
        with closing(sqlite3.connect(self.folder / shard(2))) as db, db:
            db.execute("update runs set finished_at = null")
        (gap,) = self.json("merge", "2.db", shard(3), exits=3)["incomplete"]
        self.assertEqual((gap["missing"], gap["unfinished"]), ([5], [2]))
        self.assertNotIn("incomplete", self.json("merge", shard(2), shard(5)))
