"""Library code on unwritten values, and the lines of calls, both optimized and with -G."""

from tests.findings.case import DEVICE, HERE, FindingsTest

BUILDS = ("optimized", "debug")
VALID = 37


def command(build, kernel, kept=VALID, *options):
    return "exec", *DEVICE, *options, "--", HERE / f"discarded_{build}", kernel, str(kept)


def line_of(comment):
    lines = (HERE / "discarded.cu").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


class DiscardedTest(FindingsTest):
    def test_it_is_a_fault_only_to_keep_a_result_too_many(self):
        for build in BUILDS:
            for kernel in ("trigonometry", "limit", "scan", "wide_scan"):
                with self.subTest(build=build, kernel=kernel):
                    self.headroom(*command(build, kernel, VALID, "--pedantic"))
                    done = self.headroom(*command(build, kernel, VALID + 1), exits=1)
                    self.assertRegex(done.stderr, "fault: uninitialized: .*shared 'in'")

    def test_the_earlier_side_of_a_race_names_its_caller(self):
        self.assertRegex(
            self.headroom(*command("debug", "count"), exits=1).stderr,
            rf"races with .*, called at \S*discarded.cu:{line_of('reset')}\) `atom",
        )

    def test_a_suppression_goes_by_the_caller(self):
        for comment, exits in (("reset", 0), ("first add", 1)):
            option = f"--suppress=race:count@discarded.cu:{line_of(comment)}"
            self.headroom(*command("debug", "count", 0, option), exits=exits)

    def test_counters_go_by_the_caller(self):
        options = "--by-line", f"--suppress=race:count@discarded.cu:{line_of('reset')}"
        rows, _ = self.both(*command("debug", "count", 0, *options))
        callers = {
            line["inlined_at"]["line"]
            for line in rows[0]["lines"]
            if line.get("inlined_at") and line["counters"]["global_write_sectors"]
        }
        self.assertEqual(callers, {line_of("first add")})
