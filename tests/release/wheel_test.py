"""The Python package, as pip installs it into new environments outside the checkout."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.cli import ROOT

TOOLS = Path(os.environ["HEADROOM_TOOLS"])
VERSION = (ROOT / "VERSION").read_text().strip()
LAUNCH = """
import sys, headroom_gpu as hr
with hr.simulate("8.6") as sim:
    kernel = hr.Kernel(".version 8.0 .target sm_75 .address_size 64 .entry k() { ret; }", "k")
    print(sim.device.launch(kernel, 1, 32, []).status, "torch" in sys.modules)
"""


class WheelTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        built = subprocess.check_output(["scripts/release", "--wheel"], cwd=ROOT, text=True)
        cls.wheel = Path(built.split()[-1])

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def shell(self, command, exits=0):
        path = f"{self.folder}/env/bin:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-ec", command],
            cwd=self.folder,
            env=os.environ | {"PATH": path, "PYTHONPATH": "", "LAUNCH": LAUNCH},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(done.returncode, exits, done.stdout)
        return done.stdout

    def install(self, what, venv_options="", exits=0):
        self.shell(f"{TOOLS}/python-old/bin/python -m venv {venv_options} env")
        return self.shell(f"pip install {what}", exits)

    def assert_works(self):
        self.assertEqual(self.shell('PATH=$PWD/env/bin; python -c "$LAUNCH"'), "pass False\n")
        self.shell("PATH=$PWD/env/bin; headroom run op=prefill q_len=8 --device sim:8.6 --db x.db")
        self.assertIn(VERSION, self.shell("python -m headroom_gpu --version"))

    def test_the_wheel_needs_nothing_else(self):
        self.install(f"--no-index {self.wheel}")
        self.assert_works()
        (package,) = self.folder.glob("env/lib/python3.10/site-packages/headroom_gpu")
        for name in ("py.typed", "prefix/share/doc/headroom/notices/LGPL-2.1"):
            self.assertTrue((package / name).is_file(), name)

        tag = rf"headroom_gpu-{VERSION}-py3-none-manylinux_2_(\d+)_x86_64.whl"
        symbols = self.shell(f"objdump -T {package}/prefix/{{bin/headroom,lib/libheadroom.so.1}}")
        needed = max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))
        self.assertGreaterEqual(int(re.fullmatch(tag, self.wheel.name)[1]), needed)

        self.shell(f"""
            export PKG_CONFIG_PATH={package}/prefix/lib/pkgconfig
            cc {ROOT}/examples/library/check.c $(pkg-config --cflags --libs libheadroom)""")

    def test_pytest_finds_the_plugin_and_gives_the_manuals_output(self):
        self.install(self.wheel, "--system-site-packages")
        manual = (ROOT / "docs/pytest.md").read_text()
        (self.folder / "test_add.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
        output = self.shell("python -m pytest --headroom=8.0,9.0", exits=1)
        self.assertRegex(output, r"out-of-bounds.*test_add.py:\d+")
        self.assertIn("2 failed, 2 passed", output)

    def test_from_the_checkout_whose_build_is_kept(self):
        for source in (ROOT, f"-e {ROOT}"):
            self.install(source, "--clear")
            self.assert_works()
        self.shell(f"ls $({ROOT}/scripts/bazelw info output_path 2>/dev/null)/*/bin")

    def test_from_a_clone_that_fails_to_build_and_leaves_nothing_behind(self):
        """A whole build would take minutes, so this one stops after its first step."""
        self.shell(f"""
            git clone -q {ROOT} clone && cd clone && cp -r {ROOT}/scripts {ROOT}/pyproject.toml .
            echo '#!/bin/sh
                scripts/bazelw build //harness/base:all --nobuild
                scripts/bazelw info output_base >{self.folder}/base; echo No room.; exit 3
            ' >scripts/release
            git add -A && git -c user.name=A -c user.email=a@example.com commit -qm Fail""")
        output = self.install(f"git+file://{self.folder}/clone", exits=1)
        self.assertRegex(output, r"No room\.(?s:.*)Headroom could not be built")
        self.assertNotIn("Traceback", output)
        self.assertFalse(Path((self.folder / "base").read_text().strip()).exists())
