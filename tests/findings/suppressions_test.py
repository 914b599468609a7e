"""A suppression lets a launch go on past one finding, visibly, and past no other."""

from tests.findings.case import FIRST_PTX_LINE, FindingsTest, line_of, program

RACE = (
    "mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %t; bar.sync 0;",
    "st.shared.u32 [%r1], 7;",
    "ld.shared.u32 %r2, [%r0];",
)


def at(name, kernel="racy"):
    return f"race:{kernel}@kernels.cuh:{line_of(name)}"


class SuppressionsTest(FindingsTest):
    def run_race(self, *suppressions, word="race", exits=0):
        options = [f"--suppress={text}" for text in suppressions]
        return self.headroom(*program(word, options=options), exits=exits).stderr

    def test_every_command_goes_on_and_says_so(self):
        for name, command in self.commands("race", *RACE).items():
            with self.subTest(name):
                text = f"race:kernel@{FIRST_PTX_LINE + 1}" if name == "launch" else at("read")
                rows, _ = self.both(*command(), exits=1)
                self.assertEqual(rows[0]["fault"], "race")
                self.assertIn("shared 'tile'", rows[0]["reason"])

                rows, stderr = self.both(*command("--suppress", text, "--suppress", "race:idle@1"))
                for row in rows:
                    self.assertEqual((row["status"], row["suppressed"]), ("pass", [text]))
                self.assertEqual(stderr.count(f"suppressed: {text}\n"), 1)
                self.assertEqual(stderr.count("matched nothing"), 1)
                self.assertIn("'race:idle@1' matched nothing", stderr)
                self.assertEqual(self.follow(rows[0]["reproducer"], 0)[0]["suppressed"], [text])

    def test_either_side_by_any_of_its_names(self):
        kernels = ("sample::racy<64>", "racy<64>", "sample::racy", "*", "_ZN6sample4racy*")
        whole = f"RACE:racy@findings/kernels.cuh:{line_of('read') - 1}-{line_of('read') + 1}"
        for text in (
            at("set"),
            at("clear"),
            at("call of clear"),
            whole,
            f"race : racy @ kernels.cuh : {line_of('read')} - {line_of('read')}",
            *(at("read", k) for k in kernels),
        ):
            with self.subTest(text):
                self.assertIn(f"suppressed: {text}", self.run_race(text))

    def test_another_kernel_line_file_or_kind_matches_nothing(self):
        for text in (
            at("read", "racy<32>"),
            at("read", "acy"),
            at("later store"),
            at("read").replace("kernels", "nels"),
            at("read").replace("race", "hazard"),
        ):
            with self.subTest(text):
                self.assertIn(f"'{text}' matched nothing", self.run_race(text, exits=1))

    def test_a_report_gives_each_line_that_leads_to_the_access(self):
        inner, middle, outer = map(line_of, ("set", "clear", "call of clear"))
        self.assertRegex(
            self.run_race(exits=1),
            rf"kernels.cuh:{inner}, inlined at \S*:{outer} through kernels.cuh:{middle}\)",
        )

    def test_the_rest_is_still_checked(self):
        stderr = self.run_race(at("clear"), word="two_races", exits=1)
        self.assertIn("suppressed: ", stderr)
        self.assertRegex(stderr, rf"fault: race: .*kernels.cuh:{line_of('later store')}")

    def test_a_suppressed_store_does_not_hide_the_race_of_two_other_lines(self):
        body = (
            "setp.eq.u32 %p, %t, 0; @%p st.shared.u32 [%r0], 1;",
            "setp.eq.u32 %p, %t, 32; @%p st.shared.u32 [%r0], 2;",
            "@%p ld.shared.u32 %r2, [%r0]; @%p st.shared.u32 [%r0], 3;",
        )
        (row,) = self.rows(*self.launch(*body), f"--suppress=race:*@{FIRST_PTX_LINE + 1}", exits=1)
        self.assertIn(f"PTX line {FIRST_PTX_LINE + 2}", row["reason"])

    def test_a_suppressed_access_does_not_stand_for_its_threads_earlier_one(self):
        for access in ("st.shared.u32 [%r0], %t;", "ld.shared.u32 %r2, [%r0];"):
            body = (
                "setp.eq.u32 %p, %t, 0; @%p st.shared.u32 [%r0], 1; bar.sync 0;",
                f"@%p {access}",
                f"@%p {access}",
                "setp.eq.u32 %p, %t, 32; @%p st.shared.u32 [%r0], 3;",
            )
            suppress = f"--suppress=race:*@{FIRST_PTX_LINE + 2}"
            (row,) = self.rows(*self.launch(*body), suppress, exits=1)
            self.assertIn(f"PTX line {FIRST_PTX_LINE + 1}", row["reason"])
            self.headroom(*self.launch(*body), suppress, f"--suppress=race:*@{FIRST_PTX_LINE + 1}")

    def test_the_gate_names_a_new_suppression_and_a_new_hazard(self):
        for barrier in (" bar.sync 0;", ""):
            launch = self.launch(RACE[0], RACE[1] + barrier, RACE[2])
            self.headroom(*launch, f"--suppress=race:*@{FIRST_PTX_LINE + 1}", "--db", self.db)
        self.assertIn(
            f"With suppressed findings: 1, of which 1 have more than in the base. One is: "
            f"race:*@{FIRST_PTX_LINE + 1}",
            self.json("gate")["notes"],
        )
        for _ in range(2):
            self.headroom(*program("hazard", options=("--db", "hazard.db")))
        text = self.headroom("gate", "--db", "hazard.db").stdout
        self.assertIn("With hazards: 1, of which 0 have more than in the base", text)

    def test_a_hazard_when_pedantic(self):
        options = ("--pedantic", "--suppress", "hazard:split_barrier@kernels.cuh:1-14")
        (row,), stderr = self.both(*program("hazard", options=options))
        self.assertEqual((row["hazards"], row["suppressed"]), ([], [options[2]]))
        self.assertNotIn("hazard: ", stderr)

    def test_a_file_as_people_save_it(self):
        self.write("known.txt", f"\ufeff# Known\r\n\r\n  {at('read')}  # harmless\r\n")
        (row,), _ = self.both(*program("race", options=["--suppressions", "known.txt"]))
        self.assertEqual(row["suppressed"], [at("read")])
        self.write("known.txt", "\nrace:racy\n")
        done = self.headroom(*program("race", options=["--suppressions", "known.txt"]), exits=2)
        self.assertIn("known.txt:2", done.stderr)

    def test_bad_ones_are_refused(self):
        for texts, message in [
            (["race"], "is not KIND:KERNEL@FILE:LINE"),
            (["race:@a.cu:1"], "is not KIND:KERNEL@FILE:LINE"),
            (["race:k@a.cu"], "must end in a line"),
            (["race:k@a.cu:9-3"], "must end in a line"),
            (["race:k@:3"], "names no file"),
            (["rase:k@3"], "did you mean 'race'"),
            (["out-of-bounds:k@3"], "cannot go on after 'out-of-bounds'"),
            ([f"race:{'k' * 300}@3"], "at most 255 bytes"),
            ([f"race:k@{line}" for line in range(1, 34)], "at most 32"),
        ]:
            with self.subTest(message):
                self.assertIn(message, self.run_race(*texts, exits=2))
