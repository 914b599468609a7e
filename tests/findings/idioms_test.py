"""Each kernel of idioms.cu gets the verdict in its name, both optimized and with -G."""

import re

from tests.findings.case import DEVICE, HERE, FindingsTest

BUILDS = ("optimized", "debug")
KERNELS = re.findall(r"(?m)^(?:KERNEL|SWAPS)\((\w+)", (HERE / "idioms.cu").read_text())


class IdiomsTest(FindingsTest):
    def report(self, build, kernel, *options, exits):
        command = ("exec", *DEVICE, *options, "--", HERE / f"idioms_{build}", kernel)
        return self.headroom(*command, exits=exits).stderr

    def expect(self, verdict, pattern, *options, exits):
        kernels = [kernel for kernel in KERNELS if kernel.startswith(verdict)]
        self.assertTrue(kernels)
        for build in BUILDS:
            for kernel in kernels:
                with self.subTest(build=build, kernel=kernel):
                    self.assertRegex(self.report(build, kernel, *options, exits=exits), pattern)

    def test_safe_idioms_pass(self):
        self.expect(
            "passes", r"\A(headroom: schedule .*\n)*\Z", "--pedantic", "--schedules=3", exits=0
        )

    def test_what_may_be_safe_is_a_hazard(self):
        self.expect("hazard", "hazard: .* races with", exits=0)
        self.expect("hazard", "fault: race: ", "--pedantic", exits=1)

    def test_mistakes_are_races(self):
        self.expect("race", "fault: race: ", exits=1)

    def test_the_report_says_what_is_wrong(self):
        self.expect("race_limit", "test the atomic's result", exits=1)
        self.expect("race_blind_retry", "not repeated until", exits=1)
        self.expect("race_tested_once", "test inside the loop", exits=1)
        self.expect("hazard_clamped", "is discarded", exits=0)

    def test_a_guess_that_cannot_be_followed_is_a_hazard(self):
        self.assertEqual(self.report("optimized", "library_loop", exits=0), "")
        self.assertIn("hazard: ", self.report("debug", "library_loop", exits=0))

    def test_an_index_must_stay_in_its_local_array(self):
        self.expect("overrun", "out-of-bounds: .* offset (32|-4) of a local array", exits=1)
