"""--schedules judges each order of blocks and warps, and names the one that fails."""

from tests import tensor_file
from tests.findings.case import DEVICE, SMALL, FindingsTest, program
from tests.tensor_file import Tensor

LAST_BLOCK = "atom.global.exch.b32 %r1, [%data], %b;"
SUM_OF_THIRDS = (
    "cvt.rn.f32.u32 %r1, %b; fma.rn.f32 %r1, %r1, %r1, 3.0; rcp.rn.f32 %r1, %r1;",
    "red.global.add.f32 [%data], %r1;",
)


class SchedulesTest(FindingsTest):
    def test_a_result_that_needs_one_order_is_wrong_under_the_second(self):
        commands = self.commands("assumes_order")
        commands["launch"] = lambda *more: (*self.launch(LAST_BLOCK, blocks=4, threads=1), *more)
        for name, command in commands.items():
            with self.subTest(name):
                self.both(*command())
                exits = 10 if name == "exec" else 1
                rows, _ = self.both(*command("--schedules", "3"), exits=exits)
                row = rows[-1]
                self.assertEqual(row["status"], "wrong")
                self.assertRegex(row["reason"], "^under schedule 2 of 3: ")
                self.assertEqual(self.follow(row["reproducer"], exits)[-1]["reason"], row["reason"])

    def test_the_counters_are_those_of_the_first(self):
        for command in (
            lambda *options: ("run", *SMALL, *DEVICE, *options),
            lambda *options: ("run", "op=ssm_step", *DEVICE, *options),
            lambda *options: program("transpose", options=options),
        ):
            one, several = (self.both(*command(f"--schedules={count}"))[0] for count in (1, 3))
            self.assertEqual([row["counters"] for row in several], [row["counters"] for row in one])

    def test_a_program_with_no_check_of_its_own_gets_a_note(self):
        done = self.headroom(*program("prints_order", options=["--schedules=2"]))
        self.assertEqual(done.stdout, "block 3 was last\nblock 0 was last\n")
        self.assertIn("note: under schedule 2 the program copied other bytes", done.stderr)
        done = self.headroom(*program("transpose", options=["--schedules=2"]))
        self.assertNotIn("note:", done.stderr)

    def test_a_launch_may_round_its_sums_in_another_order(self):
        launch = self.launch(*SUM_OF_THIRDS, blocks=200, threads=1, data=Tensor.of("F32", [1], [0]))
        (row,) = self.rows(*launch, "--schedules=4")
        self.assertIn("for the same results under 4 schedules", row["reason"])

    def test_a_launch_writes_what_the_first_schedule_left(self):
        launch = self.launch(LAST_BLOCK, blocks=4, threads=1)
        self.headroom(*launch, "--schedules=2", "--out", "after.safetensors", exits=1)
        after = tensor_file.read(self.folder / "after.safetensors")
        self.assertEqual(after["data"], Tensor.of("I32", [1], [3]))

    def test_bad_counts_are_refused(self):
        for count in ("0", "-1", "1001", "many"):
            self.headroom(*program(options=[f"--schedules={count}"]), exits=2)
