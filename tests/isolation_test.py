"""`run` on several stand-in cards, when one of them goes bad."""

from tests.clock.stopped import hang_lasts, stopped_clock
from tests.standin.gpu import TINY, GpuTest

CASES = (*TINY, "seed=1,2,3", "--timing", "off", "--kernel", "prefill_mma")


class IsolationTest(GpuTest):
    def rows_of_bad_card(self, fault, *options):
        """The rows of the card that has the fault, once its neighbour's are seen to pass."""
        self.env["CUDA_VISIBLE_DEVICES"] = "2,GPU-a1"
        self.configure(cards="8.0,8.0,8.0", faults=f"none,{fault},none")
        self.configure(onset="prefill_mma:0", onset_file=self.folder / "onset")
        rows = self.rows("run", *CASES, *options, exits=1)
        sound = [row for row in rows if row["device"] == "gpu:0"]
        self.assertEqual([row["status"] for row in sound], 3 * ["pass"])
        self.assertTrue(all(row["device_uuid"].startswith("GPU-a2") for row in sound))
        return [row for row in rows if row["device"] == "gpu:1"]

    def test_a_crash_costs_one_case(self):
        rows = self.rows_of_bad_card("crashes")
        self.assertEqual([row["status"] for row in rows], ["fault", "pass", "pass"])
        self.assertIn("signal 9", rows[0]["reason"])

    def test_a_hang_costs_one_case(self):
        self.env |= stopped_clock() | hang_lasts(6, self.folder / "onset")
        rows = self.rows_of_bad_card("hangs", "--timeout", "5")
        self.assertEqual([row["status"] for row in rows], ["timeout", "pass", "pass"])

    def test_a_card_lost_for_good_has_each_case_recorded_with_its_cause(self):
        rows = self.rows_of_bad_card("lost")
        self.assertEqual([row["status"] for row in rows], ["fault", "unchecked", "unchecked"])
        self.assertTrue(all("may be lost" in row["reason"] for row in rows))
