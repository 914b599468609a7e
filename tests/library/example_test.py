"""The example program, linked with libheadroom."""

import json
import subprocess

from tests.cli import HEADROOM, ROOT, CliTest


class ExampleTest(CliTest):
    def check(self, *arguments):
        command = [ROOT / "tests/library/check", HEADROOM, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def test_it_gives_the_rows_of_the_command_and_writes_nothing_else(self):
        case = ("op=prefill", "q_len=20")
        done = self.check(*case)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(list(self.folder.iterdir()), [])
        self.env["HEADROOM_COMMAND"] = str(HEADROOM.resolve())
        self.assertEqual([json.loads(done.stdout)], self.rows("run", *case, "--device", "sim:8.6"))

    def test_bad_input_is_named(self):
        done = self.check("op=prefil")
        self.assertEqual(done.returncode, 2)
        self.assertIn("prefill", done.stderr)
