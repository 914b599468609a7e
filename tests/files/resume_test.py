"""`run --resume` takes old results only from the same commit, binary, plugins and cards."""

import shutil
import subprocess
from unittest import mock

from tests import cli
from tests.standin.gpu import TINY, GpuTest

PLUGIN = """
#include <stddef.h>
int helper(void);
int use(void) { return helper() + VERSION; }
const struct { size_t size; int api_version; void *kernels; } headroom_plugin = {24, 1, NULL};
"""


class ResumeTest(GpuTest):
    def resume(self, *arguments, device="sim:8.0"):
        """The id of the run that was continued or begun."""
        chosen = ("--device", device, "--timing", "off")
        return self.json("run", *TINY, *chosen, "--resume", *arguments)["run"]

    def call(self, line):
        subprocess.run(line.split(), cwd=self.folder, check=True, capture_output=True)

    def test_a_new_commit_or_an_edit_starts_anew(self):
        commit = "git -c user.name=a -c user.email=a@example.com commit -qam x --allow-empty"
        self.write("kernel.cu", "one")
        for line in ("git init", "git add kernel.cu", commit):
            self.call(line)
        self.assertEqual([self.resume(), self.resume()], [1, 1])
        self.call(commit)
        self.assertEqual(self.resume(), 2)
        self.write("kernel.cu", "two")
        self.assertEqual([self.resume(), self.resume()], [3, 3])
        self.write("kernel.cu", "three")
        self.assertEqual(self.resume(), 4)
        self.call("git reset --hard HEAD~")
        self.assertEqual(self.resume(), 1)

    def test_another_binary_starts_anew_and_says_why(self):
        self.assertEqual(self.resume(), 1)
        copy = self.folder / "headroom"
        shutil.copyfile(cli.HEADROOM, copy)
        copy.chmod(0o755)
        with mock.patch.object(cli, "HEADROOM", copy):
            self.assertEqual(self.resume(), 1)
            with copy.open("ab") as file:
                file.write(b"\0")
            done = self.headroom("run", *TINY, "--device", "sim:8.0", "--timing", "off", "--resume")
        self.assertIn("Starting anew: run 1 has these cases, but another", done.stderr)
        self.assertIn("Stored as run 2", done.stdout)

    def test_a_rebuilt_plugin_or_its_library_starts_anew(self):
        self.write("plugin.c", PLUGIN)
        self.write("helper.c", "int helper(void) { return VERSION; }")
        helper = "cc -shared -fPIC helper.c -o libhelper.so -DVERSION="
        plugin = "cc -shared -fPIC plugin.c -L. -lhelper -Wl,-rpath,$ORIGIN -o mine.so -DVERSION="
        self.call(helper + "1")
        for line, run in [
            (plugin + "1", 1),
            (plugin + "1", 1),
            (plugin + "2", 2),
            (helper + "2", 3),
        ]:
            self.call(line)
            self.assertEqual(self.resume("--plugin", "mine.so"), run, line)
        self.assertEqual(self.resume("--plugin", "mine.so", "--tolerance", "50"), 4)
        self.assertEqual(self.resume("--plugin", "mine.so", "--timeout", "900", "-j1"), 3)
        self.assertEqual(self.resume("--plugin", "mine.so", "--reference-flops", "1e12"), 5)

    def test_another_card_in_the_same_place_starts_anew(self):
        self.configure(cards="8.0,8.0")
        for visible, run in [("0", 1), ("1", 2), ("0", 1)]:
            self.env["CUDA_VISIBLE_DEVICES"] = visible
            self.assertEqual(self.resume(device="gpu:0"), run)
