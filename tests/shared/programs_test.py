"""Every program with a known verdict gets it, faulty and mended, with and without --pedantic."""

import shlex
import subprocess

from tests.cli import ROOT, CliTest
from tests.shared.data import SHARED, read_table


def find_nvcc():
    command = ["bash", "-c", '. "$0" && find_cuda', ROOT / "scripts/tools.sh"]
    return subprocess.check_output(command, text=True).strip() + "/bin/nvcc"


class ProgramsTest(CliTest):
    def build(self, listed):
        flags = [] if listed["flags"] == "-" else shlex.split(listed["flags"])
        source = SHARED / "programs" / listed["file"]
        program = self.folder / "program"
        subprocess.run(
            [find_nvcc(), "-cudart", "shared", *flags, source, "-o", program], check=True
        )
        return program


def check(listed):
    def test(self):
        program = self.build(listed)

        def run(form, *options, exits):
            command = ("exec", "--device", f"sim:{listed['cc']}", *options, "--", program, form)
            return self.headroom(*command, exits=exits).stderr

        self.assertNotRegex(run("mended", exits=0), "(?m)^hazard: ")
        run("mended", "--pedantic", "--schedules=3", exits=0)
        if listed["expected"] == "hazard":
            self.assertRegex(run("faulty", exits=0), "(?m)^hazard: ")
            self.assertIn("headroom: fault: ", run("faulty", "--pedantic", exits=1))
        elif listed["expected"] != "pass":
            self.assertIn(f"headroom: fault: {listed['expected']}: ", run("faulty", exits=1))
            run("faulty", "--pedantic", exits=1)

    return test


for row in read_table("programs/index.tsv"):
    setattr(ProgramsTest, f"test_{row['file'].removesuffix('.cu')}", check(row))
