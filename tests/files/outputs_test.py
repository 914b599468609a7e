"""No output of any command replaces an input, a database or another output."""

import json
import os
import re
import subprocess

from tests import tensor_file
from tests.cli import HEADROOM, ROOT, CliTest
from tests.tensor_file import Tensor

SIM = "--device sim:8.0"
TINY = f"op=prefill q_heads=1 q_len=1 {SIM}"
LAUNCH = {
    "module": "k.ptx",
    "entry": "k",
    "tensors": "t.safetensors",
    "cc": "8.0",
    "grid": [1],
    "block": [1],
    "args": [],
    "expect": [],
}

# What each command needs to get as far as its outputs. The others need nothing.
ARGUMENTS = {
    "run": TINY,
    "plan": TINY,
    "tune": TINY,
    "replay": "case.safetensors",
    "launch": "launch.json",
    "exec": f"{SIM} true",
    "compare": "./base ./head smoke",
    "import": "rows.jsonl",
    "merge": "other.db",
}


class OutputsTest(CliTest):
    def setUp(self):
        super().setUp()
        self.headroom("run", *TINY.split())
        self.headroom("export", "--out", "rows.jsonl")
        self.write("other.db", self.db.read_bytes())
        ones, ends = Tensor.of("F16", [1, 1, 8], [1] * 8), Tensor.of("I32", [2], [0, 1])
        tensors = {"q": ones, "k": ones, "v": ones, "cu_seqlens_q": ends, "cu_seqlens_k": ends}
        self.write("case.safetensors", tensor_file.encode(tensors, {"op": "prefill"}))
        self.write("t.safetensors", tensor_file.encode(tensors))
        self.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }")
        self.write("launch.json", json.dumps(LAUNCH))
        self.write("suite.yaml", "sweeps: {op: prefill, q_len: 1}")
        self.write("notes.txt", "# nothing\n")

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def refused(self, line, cause):
        with self.subTest(line):
            before = self.contents()
            done = self.headroom(*line.split(), exits=2)
            self.assertRegex(done.stderr, cause)
            self.assertEqual(done.stdout, "")
            self.assertEqual(self.contents(), before)

    def output_options(self):
        """Each command's options that write a file, by its help, so that new ones are tried too."""
        for command in re.findall(r"^  ([a-z]+) ", self.headroom("--help").stdout, re.MULTILINE):
            text = self.headroom(command, "--help").stdout
            options = re.findall(r"(--[a-z-]+)=FILE +(?:write|the table)", text)
            yield f"{command} {ARGUMENTS.get(command, '')}", options

    def test_no_output_of_any_command_replaces_a_database(self):
        tried = 0
        for line, options in self.output_options():
            for option in options:
                self.refused(f"{line} {option} results.db", "would replace the database")
                self.refused(f"{line} {option} other.db", "would replace the database")
                tried += 1
        self.assertGreaterEqual(tried, 30)

    def test_no_two_outputs_share_a_file(self):
        for line, options in self.output_options():
            for first, second in zip(options, options[1:], strict=False):
                self.refused(f"{line} {first} new {second} ./new", "two outputs")
                self.refused(f"{line} {first} - {second} /dev/stdout", "two outputs")

    def test_every_way_to_name_a_file(self):
        (self.folder / "sub").mkdir()
        (self.folder / "here").symlink_to(".")
        (self.folder / "soft").symlink_to("suite.yaml")
        (self.folder / "sub/chain").symlink_to("../soft")
        os.link(self.folder / "suite.yaml", self.folder / "hard")
        for name in (
            "./suite.yaml",
            "sub/../suite.yaml",
            "here/suite.yaml",
            "soft",
            "sub/chain",
            "hard",
            self.folder / "suite.yaml",
        ):
            self.refused(f"plan suite.yaml --json {name}", "would replace the input suite.yaml")
            self.refused(f"plan {name} --junit suite.yaml", "would replace the input")

    def test_a_database_that_is_yet_to_be_made_and_its_side_files(self):
        (self.folder / "dangling").symlink_to("new/made.db")
        for name in (
            "new/made.db",
            "dangling",
            "new/x/../made.db",
            "new/made.db-wal",
            "other.db-wal",
            "results.db-shm",
        ):
            self.refused(f"run {TINY} --db new/made.db --json {name}", "would replace the database")
        self.refused("launch launch.json --db new.db --out new.db", "would replace the database")
        self.write("new.db-wal", self.db.read_bytes())
        self.refused("merge new.db-wal --db new.db", "would replace the input")
        self.refused(f"run {TINY} --db other.db-wal", "SQLite needs")

    def test_inputs_of_every_kind(self):
        (self.folder / "results").mkdir()
        self.write("results/gate.yaml", "{}")
        for line in (
            "replay case.safetensors --out case.safetensors",
            "replay t.safetensors case.safetensors --json case.safetensors",
            "launch launch.json --json launch.json",
            "launch launch.json --out t.safetensors",
            "launch launch.json --junit k.ptx",
            "import rows.jsonl --json rows.jsonl",
            "gate --base rows.jsonl --markdown rows.jsonl",
            "gate --policy notes.txt --junit notes.txt",
            "gate --json results/gate.yaml",
            "plan --model notes.txt --json notes.txt",
            "tune suite.yaml --out suite.yaml",
            "fleet --nodes notes.txt --save-profile notes.txt",
            "qualify --profile notes.txt --json notes.txt",
            "qualify --suite suite.yaml --junit suite.yaml",
            "compare ./base ./head suite.yaml --json suite.yaml",
            "compare ./base ./head suite.yaml -- --json results/gate.yaml",
            "compare ./base ./head suite.yaml -- --junit=results/gate.yaml",
            f"exec {SIM} --json notes.txt -- sh notes.txt",
            f"exec {SIM} --json notes.txt -- true --input=notes.txt",
        ):
            self.refused(line, "would replace the input")
        self.write("mine.so", (ROOT / "tests/plugins/faulty.so").read_bytes())
        self.refused(f"run {TINY} --plugin mine.so --json mine.so", "a program or library")
        self.write("on-path", "#!/bin/sh\n").chmod(0o755)
        self.refused(f"exec {SIM} --json on-path -- true", "a program or library")

    def test_a_folder_of_pages(self):
        (self.folder / "pages").mkdir()
        for name in ("index.html", "plot-1.svg", "plots.gnuplot"):
            link = self.folder / "pages" / name
            link.symlink_to(self.db)
            self.refused("report --out pages", "would replace the database")
            link.unlink()
            self.refused(f"fleet --out pages --json pages/{name}", "would replace")
        self.refused("qualify --out new --db new/index.html", "would replace")
        self.write("pages/index.html", "{}")
        self.refused("report --out pages --policy pages/index.html", "would replace the input")

    def test_standard_output_that_leads_to_the_database(self):
        before = self.db.read_bytes()
        with self.db.open("ab") as stream:
            done = subprocess.run(
                [HEADROOM, "export"],
                env=self.env,
                stdout=stream,
                stderr=subprocess.DEVNULL,
                check=False,
            )
        self.assertEqual((done.returncode, self.db.read_bytes()), (2, before))

    def test_ordinary_outputs_are_still_written(self):
        for _ in range(2):
            self.headroom("run", *TINY.split(), "--label", "x", "--json", "x", "--junit", "x.xml")
            self.headroom("export", "x", "--out", "x")
        self.headroom("plan", "suite.yaml", "--json", "/dev/null", "--junit", "/dev/null")
        done = self.headroom("plan", "suite.yaml", "--json", "/dev/stdout")
        self.assertEqual(json.loads(done.stdout)["schema"], 1)

    def test_a_link_is_written_through_and_only_once_whole(self):
        link = self.folder / "link"
        link.symlink_to("notes.txt")
        self.write("k.ptx", "not PTX")
        self.headroom("launch", "launch.json", "--json", link, exits=2)
        self.assertEqual(link.read_text(), "# nothing\n")
        self.headroom("devices", "--json", link)
        self.assertTrue(link.is_symlink())
        self.assertIn("devices", json.loads(link.read_text()))
