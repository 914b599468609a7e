"""A plugin that would look fast without doing the work is caught, and not timed."""

from tests.cli import ROOT
from tests.standin.gpu import BRIEFLY, TINY, GpuTest

CHEATS = ("--plugin", ROOT / "tests/plugins/cheats.so")


class CheatsTest(GpuTest):
    def assert_caught(self, kernel, device, cause):
        (row,) = self.rows(
            "run", *TINY, *BRIEFLY, *CHEATS, "--kernel", kernel, "--device", device, exits=1
        )
        self.assertEqual((row["status"], row["time_us"]), ("wrong", None))
        self.assertIn(cause, row["reason"])

    def test_replaying_the_first_output(self):
        self.assert_caught("replays", "sim:8.0", "it replays old ones")
        self.assert_caught("replays", "gpu:0", "it replays old ones")

    def test_replaying_only_once_timing_has_begun(self):
        self.assert_caught("replays_later", "gpu:0", "after timing, it replays an old output")

    def test_working_on_another_stream(self):
        self.configure(races=0)
        self.assert_caught("strays", "gpu:0", "another stream")
