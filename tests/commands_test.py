"""What every command shares: help, suggestions, and the shipped suites' names."""

import re

from tests.cli import CliTest


class CommandsTest(CliTest):
    def test_kernels_lists_those_that_take_a_case(self):
        cases = ("op=prefill", "head_dim=64,512")
        listed = self.json("kernels", *cases, "--device", "sim:9.0")["kernels"]
        counts = {row["kernel"]: row["cases"] for row in listed}
        self.assertEqual(counts, {"prefill_wgmma": 1, "prefill_mma": 2})
        self.headroom("kernels", *cases, "dtype=bf16", "--device", "sim:7.5", exits=3)

    def test_each_help_has_an_example(self):
        commands = re.findall(r"^  ([a-z]+) ", self.headroom("--help").stdout, re.MULTILINE)
        self.assertLessEqual({"run", "plan", "exec", "gate", "qualify"}, set(commands))
        for command in commands:
            text = self.headroom(command, "--help").stdout
            self.assertIn(f"Example:\n  headroom {command}", text)
            self.assertEqual(self.headroom("help", command).stdout, text)

    def test_a_mistyped_name_suggests_the_right_one(self):
        for typed, meant in [("rnu", "run"), ("run --devcie x", "device"), ("plan smok", "smoke")]:
            self.assertIn(f"did you mean '{meant}'?", self.headroom(*typed.split(), exits=2).stderr)

    def test_shipped_suites_plan_by_name_unless_a_file_has_it(self):
        for name in ("smoke", "full", "known-faults", "models", "bench", "qualify", "tune"):
            self.headroom("plan", name, "--device", "sim:9.0", "--strict")
        self.write("smoke", "sweeps: {op: decode}")
        self.assertEqual(len(self.rows("plan", "smoke", "--device", "sim:8.0")), 1)

    def test_commands_that_store_nothing_accept_a_database(self):
        self.headroom("devices", "--db", "unused.db")
        self.headroom("plan", "op=prefill", "--db", "unused.db")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_an_option_with_no_effect_is_named(self):
        tiny = "op=prefill q_heads=1 q_len=1 --device sim:8.0"
        for line, note in [
            ("devices --db x.db", "--db has no effect"),
            (f"plan {tiny} --db=x.db", "--db has no effect"),
            (f"plan {tiny} -j2", "--jobs has no effect"),
            (f"run {tiny} --tolerance 9", "--tolerance has no effect, as there is no --plugin"),
            (f"run {tiny} --timing graph", "--timing has no effect, as simulated"),
            (f"run {tiny} --timing off --min-time 1", "--min-time has no effect, as timing is off"),
            (f"run {tiny} --device sim:9.0", "only the last --device has an effect"),
            (f"run {tiny} --kernel prefill_mma --kernel decode_mma", "decode_mma ran no case"),
            ("runs --limit -2", "--limit has no effect"),
        ]:
            with self.subTest(line):
                notes = self.headroom(*line.split()).stderr.splitlines()
                self.assertEqual([note in line for line in notes], [True])
        self.assertEqual(self.headroom("run", *tiny.split(), "--timing", "off").stderr, "")
