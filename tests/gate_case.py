"""What the tests of the gate share."""

import os
import time

from tests.made_up import HistoryTest


class GateCase(HistoryTest):
    def gate(self, *arguments, exits):
        outcome = self.json("gate", *arguments, exits=exits)
        self.assertEqual(outcome["verdict"], {0: "pass", 1: "regression", 3: "inconclusive"}[exits])
        return outcome

    def between(self, base, head, *arguments, exits):
        return self.gate(
            "--base", self.lines(base), "--head", self.lines(head), *arguments, exits=exits
        )

    def edit(self, text):
        """Sets the file's time, since the clock for files may lag the one that dates runs."""
        os.utime(self.write("tracked", text), ns=(time.time_ns(),) * 2)

    def kinds(self, changes):
        return [(change["kind"], change["name"]) for change in changes]
