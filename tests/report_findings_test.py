"""The report says what the gate says, and shows how each finding came about."""

import html
import re

from tests.made_up import noisy, simulated, timed
from tests.report_case import ReportCase, section, spots, table_rows


def with_lines(amounts):
    lines = [
        {"file": "k.cu", "line": line, "counters": {"instructions": amount}}
        for line, amount in amounts.items()
    ]
    return simulated(instructions=sum(amounts.values()), lines=lines)


class FindingsTest(ReportCase):
    def history(self, *arguments):
        """The value and the run of each mark."""
        marks = spots(section(self.report(*arguments)[0], "history"))
        return [tuple(mark.split("\n")[:2]) for mark in marks]

    def test_it_has_the_gates_findings_and_plots_no_others(self):
        self.store(*map(noisy, range(4)), label="old")
        self.store(noisy(9, slow={3: 1.5, 11: 2, 5: 0.5, 7: 1.01}), label="new")
        sides = ("--base", "old", "--head", "new")
        names = [item["name"] for item in self.json("gate", *sides, exits=1)["findings"]]
        self.assertEqual(names, ["case 11", "case 3"])
        page, figures = self.report(*sides)
        listed = re.search(r"(?s)Every finding \(2\).*?</details>", page)[0]
        self.assertEqual([row[1] for row in table_rows(listed)], names)
        for name, link in zip(names, re.findall(r"href=#(history-\d+)", listed), strict=True):
            self.assertRegex(page, rf"id={link} [^>]*><figure[^>]*><figcaption><span>{name},")
        self.assertEqual(section(page, "history").count("<figure"), 2)
        self.assertIn("&#9650; 2</a>", section(page, "matrix"))
        self.assertLessEqual(
            {"slower (2)", "faster (1)", "within noise (17)"},
            set(figures["Each time, after against before"]),
        )

    def test_a_sibling_branch_does_not_seem_to_mend_a_regression(self):
        commits = {}
        for name, instructions in ("main", 1000), ("bad", 2000), ("sibling", 900):
            if commits:
                self.git("checkout", "-qb", name, "main")
            commits[name] = self.commit(name)
            other = [simulated(128, status="wrong")] * (name == "sibling")
            self.store([simulated(instructions=instructions), *other], commit=commits[name])
        self.git("checkout", "-q", "bad")
        main, bad, sibling = (commit[:7] for commit in commits.values())
        self.assertEqual(self.history(), [("1000 instructions", main), ("2000 instructions", bad)])
        page, _ = self.report()
        self.assertEqual([row[4] for row in table_rows(section(page, "counters"))], ["2,000"])
        self.assertNotIn("id=failures", page)
        self.assertIn("leaves out 1 run of commits that the head lacks", page)
        against_sibling = self.history("--base", "sibling", "--head", "bad")
        self.assertEqual([run for _, run in against_sibling], [main, sibling, bad])

    def test_without_git_only_the_sides_labels_are_drawn(self):
        for label, instructions in ("main", 1000), ("bad", 2000), ("sibling", 900):
            self.store([simulated(instructions=instructions)], label=label)
        marks = self.history("--base", "main", "--head", "bad")
        self.assertEqual([run for _, run in marks], ["main", "bad"])

    def test_the_sides_of_one_commit_are_named_by_their_labels(self):
        commit = self.commit("one")
        for label, instructions in ("before", 1000), ("after", 2000):
            self.store([simulated(instructions=instructions)], label=label, commit=commit)
        marks = self.history("--base", "before", "--head", "after")
        self.assertEqual([run for _, run in marks], ["before", "after"])

    def test_a_step_before_the_head_names_its_commit_and_is_no_finding(self):
        commits = [self.commit(str(i)) for i in range(12)]
        for i in (0, 11, 5, 8, 1, 2, 3, 4, 6, 7, 9, 10):  # as a bisection would run them
            rows = noisy(i, slow={7: 1.1 if i >= 6 else 1})
            self.store([*rows, simulated(registers=100 - 50 * (i >= 3))], commit=commits[i])
        page, _ = self.report()
        self.assertNotIn("id=history", page)
        counter, time = table_rows(section(page, "steps"))
        self.assertEqual(counter[3:], ["registers", commits[3][:7], "100", "50", "-50.0%"])
        self.assertEqual((time[0], time[4]), ("case 7", commits[6][:7]))
        self.assertRegex(time[-1], r"\+(9|10)\.\d%")

    def test_what_broke_or_was_lost_has_a_history_too(self):
        self.store([simulated(), simulated(128), simulated(256)], label="old")
        self.store([simulated(), simulated(128, status="wrong")], label="new")
        self.assertEqual(
            self.history("--base", "old", "--head", "new"),
            [("passes", "old"), ("fails", "new"), ("passes", "old"), ("no result", "new")],
        )

    def test_a_later_pass_does_not_hide_a_failure_of_the_head(self):
        commit = self.commit("one")
        for status in ("wrong", "pass"):
            self.store([simulated(status=status), simulated(128)], commit=commit)
        self.assertIn("1 result fails", self.report()[0])

    def test_two_files_need_no_database(self):
        base, head = (self.lines([timed(time_us=time)]) for time in (100.0, 300.0))
        page, _ = self.report("--base", base, "--head", head)
        self.assertIn("100 us -> 300 us", html.unescape(section(page, "history")))
        self.assertFalse(self.db.exists())

    def test_the_lines_that_grew_are_told_from_those_that_moved(self):
        self.store([with_lines({10: 50, 20: 9000, 30: 700})], label="old")
        self.store([with_lines({10: 250, 11: 600, 21: 9000, 31: 700})], label="new")
        self.headroom("merge", self.db, "--db", "copy.db")
        page, _ = self.report("--db", "copy.db", "--base", "old", "--head", "new")
        self.assertEqual(
            table_rows(section(page, "findings")),
            [["k.cu:11", "600", "5.69%", "0"], ["k.cu:10", "250", "2.37%", "50"]],
        )

    def test_lines_of_other_code_are_not_shown(self):
        self.store([with_lines({10: 1000})], label="old")
        self.store([simulated(instructions=2000)], label="new")
        self.assertNotIn("k.cu", self.report("--base", "old", "--head", "new")[0])
