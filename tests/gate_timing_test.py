"""What the gate says of times that it cannot judge, and of what it could have found."""

import random
from xml.etree import ElementTree

from tests.gate_case import GateCase
from tests.made_up import noisy, timed

ACCEPT_ALL = "accepted:\n  - {metric: time, percent: 50, reason: known}\n"


def mixed(seed, host=1.0):
    """Twelve short cases, which the host delays, and twelve long ones."""
    draw = random.Random(seed)
    return [
        timed(f"{kind} {i}", time_us * draw.lognormvariate(0, 0.005))
        for kind, time_us in (("short", 20 * host), ("long", 5000))
        for i in range(12)
    ]


class DoubtTest(GateCase):
    def test_every_case_a_fifth_slower_between_single_runs_is_no_pass(self):
        for count, exits in ((1, 1), (3, 1), (100, 3), (1000, 3)):
            head = noisy(2, count, slow=dict.fromkeys(range(count), 1.2))
            outcome = self.between(noisy(1, count), head, exits=exits)
            self.assertEqual(len(outcome["findings"] + outcome["unchecked"]), count)

    def test_a_doubt_is_named_in_junit_and_can_be_accepted(self):
        sides = noisy(1), noisy(2, slow=dict.fromkeys(range(20), 1.12))
        outcome = self.between(*sides, "--junit", "gate.xml", exits=3)
        self.assertIn("too many cases are slower", outcome["reason"])
        self.assertEqual(len(ElementTree.parse(self.folder / "gate.xml").findall(".//error")), 21)
        outcome = self.between(*sides, "--policy", self.write("p.yaml", ACCEPT_ALL), exits=0)
        self.assertEqual(len(outcome["accepted"]), 20)

    def test_a_slower_host_is_neither_a_regression_nor_a_pass(self):
        self.store(*map(mixed, range(10)), label="base")
        self.store(*(mixed(seed, host=1.35) for seed in (11, 12, 13)), label="head")
        outcome = self.gate(exits=3)
        self.assertIn("slower host", outcome["reason"])
        names = {item["name"] for item in outcome["unchecked"]}
        self.assertEqual(names, {f"short {i}" for i in range(12)})


class SplitTest(GateCase):
    def runs(self, *factors):
        """A run for each factor, by which all of its cases are slower."""
        first = self.file_count
        return [noisy(first + i, slow=dict.fromkeys(range(20), x)) for i, x in enumerate(factors)]

    def test_earlier_runs_under_the_label_do_not_hide_a_slow_head(self):
        for factors in [(1, 2), (1, 1, 1, 2), (1, 1, 1, 2, 2, 2), (1, 1, 1, *[2] * 9)]:
            self.db.unlink(missing_ok=True)
            self.store(*self.runs(1, 1, 1), label="base")
            self.store(*self.runs(*factors), label="head")
            outcome = self.gate("--base", "base", "--head", "head", exits=3)
            self.assertIn("head's runs disagree", outcome["reason"])
            self.assertEqual(
                [round(item["percent"], -2) for item in outcome["unchecked"]], [100] * 20
            )

    def test_a_slow_run_that_later_ones_do_not_repeat_is_an_outlier(self):
        self.store(*self.runs(1, 1, 1), label="base")
        self.store(*self.runs(2, 1, 1), label="head")
        self.gate("--base", "base", "--head", "head", exits=0)

    def test_a_lone_parent_that_differs_from_its_ancestors(self):
        for older, parent, head, exits in [
            (2, [1], 2, 3),
            (2, [1], 1.5, 3),
            (2, [1], 1, 0),
            (1, [1.3], 1.3, 3),
            (1, [1.3], 1, 0),
            (1, [1.3, 1.3], 1.3, 0),
        ]:
            with self.subTest(older=older, parent=parent, head=head):
                self.db.unlink(missing_ok=True)
                for factors in ([older] * 10, parent, [head] * 3):
                    self.commit(str(self.file_count))
                    self.store(*self.runs(*factors))
                reason = self.gate(exits=exits)["reason"] or ""
                self.assertEqual("base's newest run" in reason, exits == 3)


class DetectableTest(GateCase):
    def setUp(self):
        super().setUp()
        levels = [1, 1, 1.3, 1, 1, 1.3, 1, 1.3, 1, 1]
        self.store(*(noisy(seed, slow={7: x}) for seed, x in enumerate(levels)), label="base")
        self.store(*(noisy(seed, slow={7: 1.3}) for seed in (11, 12, 13)), label="head")

    def stated(self, *arguments):
        return {item["name"]: item for item in self.gate(*arguments, exits=0)["timed_cases"]}

    def test_each_case_states_its_own_and_the_worst_is_named(self):
        cases = self.stated()
        self.assertEqual([name for name, item in cases.items() if item["hops"]], ["case 7"])
        self.assertGreater(cases.pop("case 7")["detectable_percent"], 30)
        self.assertEqual(len(cases), 19)
        self.assertLess(max(item["detectable_percent"] for item in cases.values()), 6)
        self.assertRegex(self.headroom("gate").stdout, r"The most is \d+%, for case 7\.")

    def test_a_slowdown_of_the_stated_size_is_mostly_found(self):
        found = 0
        for name, stated in self.stated().items():
            slow = {int(name.split()[1]): 1 + stated["detectable_percent"] / 100}
            self.store(*(noisy(seed, slow=slow) for seed in (11, 12, 13)), label=name)
            outcome = self.json("gate", "--base", "base", "--head", name, exits=None)
            found += self.kinds(outcome["findings"]) == [("slower", name)]
        self.assertIn(found, range(15, 20))

    def test_a_threshold_raises_only_its_own_cases(self):
        rule = "thresholds:\n  - {metric: time, name: case 2, percent: 15, reason: noisy}\n"
        cases = self.stated("--policy", self.write("p.yaml", rule))
        self.assertGreater(cases["case 2"]["detectable_percent"], 15)
        self.assertLess(cases["case 3"]["detectable_percent"], 6)
