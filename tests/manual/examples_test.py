"""Runs the examples of the README and the guides as printed. docs/testing.md gives the form."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.manual.pages import ROOT, blocks, tracked

README = ROOT / "README.md"
PYTHON_WITH_TORCH = Path(os.environ["HEADROOM_TOOLS"], "python-old/bin/python")
NEW_PROJECT = """
git init -q -b main
git config user.name A && git config user.email a@example.com
git commit -q --allow-empty -m Start
"""


def steps(session):
    """Each command of a `console` block, with its exit code and the output that is shown."""
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        stated = re.search(r"# exits (\d+)$", command)
        yield command, int(stated[1]) if stated else 0, shown


def holds(output, shown):
    """Whether the output has what is shown, however that is wrapped. `...` is anything."""
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
    return re.search(".*".join(pieces), " ".join(output.split())) is not None


class ExamplesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """Follows the README's commands in the checkout. They install what the examples use."""
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        venv = cls.scratch / "venv"
        subprocess.check_call([PYTHON_WITH_TORCH, "-m", "venv", "--system-site-packages", venv])
        cls.env = os.environ | {
            "PATH": f"{venv}/bin:{os.environ['CUDA_HOME']}/bin:{os.environ['PATH']}",
            "PYTHONPATH": "",
            "CUDA_VISIBLE_DEVICES": "",
            "TRITON_CACHE_DIR": str(cls.scratch / "triton"),
        }
        cls.env.pop("HEADROOM_DB", None)
        script = "".join(text for language, _, text in blocks(README) if language == "sh")
        # .ci/run has a step of its own for this one.
        script = re.sub(r"^\./scripts/test\b.*", "", script, flags=re.MULTILINE)
        in_checkout = cls.env | {"HEADROOM_DB": str(cls.scratch / "checkout.db")}
        subprocess.check_call(["bash", "-ec", script], cwd=ROOT, env=in_checkout)

    def shell(self, command, folder, exits=0):
        done = subprocess.run(
            ["bash", "-ec", command],
            cwd=folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(done.returncode, exits, f"$ {command}\n{done.stdout}")
        return done.stdout

    def follow(self, page):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        self.shell(NEW_PROJECT, folder)
        ran = 0
        for language, title, text in blocks(page):
            if title:
                (folder / title).write_text(text)
            elif language == "console":
                for command, exits, shown in steps(text):
                    output = self.shell(command, folder, exits)
                    message = f"$ {command}\n{output}\nThe page shows:\n{shown}"
                    self.assertTrue(holds(output, shown), message)
                    ran += 1
        self.assertGreater(ran, 0)

    def test_the_readme(self):
        self.follow(README)

    def test_the_guides(self):
        guides = tracked("docs/guides/*.md")
        self.assertTrue(guides)
        for page in guides:
            with self.subTest(page.name):
                self.follow(page)
