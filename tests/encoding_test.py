"""Labels and names that are not UTF-8, or that look like markup, in every kind of output."""

import json
import os
import subprocess
import xml.etree.ElementTree as ET

from tests.cli import HEADROOM
from tests.made_up import HistoryTest, simulated, speed_sweep

# Latin-1, a cut character, an overlong one, a surrogate, one past Unicode's end, and U+FFFF.
BAD = b"\xe9 \xe2\x82 \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xef\xbf\xbf " + "é𝄞".encode()
MENDED = " ".join("\ufffd" * count for count in (1, 2, 2, 3, 4, 3)) + " é𝄞"


class EncodingTest(HistoryTest):
    def store_named(self, name, instructions, label):
        """A run in which `name`, in bytes, is a case's, a kernel's, a device's and the label."""
        rows = [simulated(name="NAME", kernel="NAME", instructions=instructions)]
        rows += [row | {"device_name": "NAME"} for row in speed_sweep("NAME", 300)]
        text = "".join(json.dumps(row) + "\n" for row in rows).encode().replace(b"NAME", name)
        self.headroom("import", self.write("in.jsonl", text), "--label", os.fsdecode(label))

    def test_bytes_that_are_not_utf8_are_replaced(self):
        self.store_named(BAD, 1000, b"base")
        self.store_named(BAD, 1100, BAD)
        gate = ("gate", "--base", "base", "--head", os.fsdecode(BAD))
        self.headroom(*gate, "--json", "g.json", "--junit", "g.xml", "--markdown", "g.md", exits=1)
        self.headroom("runs", "--json", "runs.json")
        self.headroom("export", "--out", "all.jsonl")
        self.headroom("export", "--format", "csv", "--out", "all.csv")
        self.headroom("report", "--out", "out")
        for name in "g.json g.xml g.md runs.json all.jsonl all.csv out/index.html".split():
            self.assertIn(MENDED, (self.folder / name).read_bytes().decode(), name)
        json.loads((self.folder / "g.json").read_bytes())
        ET.parse(self.folder / "g.xml")
        self.assertIn(MENDED, self.text_of_figures())

    def test_a_runs_own_outputs(self):
        suite = self.write(os.fsdecode(b"caf\xe9.yaml"), "sweeps: {op: ssm_step}")
        outputs = ("--json", "r.json", "--junit", "r.xml", "--label", os.fsdecode(BAD))
        # The terminal gets the file's name as it is, so the output is not read as text.
        command = [HEADROOM, "run", suite, "--device", "sim:8.0", *outputs]
        subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, check=True)
        json.loads((self.folder / "r.json").read_bytes())
        ET.parse(self.folder / "r.xml")
        self.assertEqual(self.exported()[0]["run"]["label"], MENDED)

    def text_of_figures(self):
        return "".join(
            text
            for path in self.folder.glob("out/*.svg")
            for text in ET.parse(path).getroot().itertext()
        )

    def test_markup_in_a_name_leaves_a_figure_well_formed(self):
        name = "a]]>b &#xq; &#x0; <![CDATA[ -->"
        self.store_named(name.encode(), 1000, name.encode())
        self.headroom("report", "--out", "out")
        self.assertIn(name, self.text_of_figures())
