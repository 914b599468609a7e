"""The packages, as someone with no checkout, Bazel or CUDA toolkit would use them."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from tests import cli

TOOLS = Path(os.environ["HEADROOM_TOOLS"])


def shell(command, folder, **variables):
    return subprocess.check_output(
        ["bash", "-ec", command], cwd=folder, env=os.environ | variables, text=True
    )


class ReleaseTest(cli.CliTest):
    @classmethod
    def setUpClass(cls):
        cls.unpacked = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.archive, package, cls.wheel = shell("scripts/release", cli.ROOT).split()
        subprocess.run(["dpkg-deb", "--extract", package, cls.unpacked], check=True)
        cls.prefix = cls.unpacked / "usr"
        cls.enterClassContext(mock.patch.object(cli, "HEADROOM", cls.prefix / "bin/headroom"))

    def build_example(self, name, source):
        """Runs the commands in the example's opening comment, up to the one that uses it."""
        shutil.copytree(
            self.prefix / "share/doc/headroom/examples" / name, self.folder, dirs_exist_ok=True
        )
        commands = re.findall(
            r"^(?: \*|//)   (?!headroom)( *\S.*)", (self.folder / source).read_text(), re.MULTILINE
        )
        path = f"{os.environ['CUDA_HOME']}/bin:{os.environ['PATH']}"
        shell(
            "\n".join(commands),
            self.folder,
            PKG_CONFIG_PATH=f"{self.prefix}/lib/pkgconfig",
            PATH=path,
            FLASH_ATTN=f"{TOOLS}/attention/flash-attn",
            FLASHINFER=f"{TOOLS}/attention/flashinfer",
        )
        (plugin,) = self.folder.glob("*.so")
        return plugin

    def passes_of(self, plugin, *cases):
        rows = self.rows("run", *cases, "--plugin", plugin, "--device", "sim:8.6")
        return [row for row in rows if row["status"] == "pass" and row["kernel"] != "prefill_mma"]

    def test_smoke_runs_anywhere_with_nothing_else_installed(self):
        self.env = {"PATH": "/nonexistent", "CUDA_VISIBLE_DEVICES": ""}
        self.assertGreater(len(self.rows("run", "smoke", "--device", "sim:9.0")), 20)
        needed = shell(f"objdump -p {cli.HEADROOM}", self.folder)
        self.assertLessEqual(set(re.findall(r"NEEDED +([a-z]+)", needed)), {"libc", "libm", "ld"})

    def test_the_licences_of_what_is_linked_in_come_with_it(self):
        notices = {path.name for path in (self.prefix / "share/doc/headroom/notices").iterdir()}
        self.assertLessEqual({"README", "LGPL-2.1", "libcsv-dev", "liblz4-dev"}, notices)

    def test_the_archive_holds_the_same_files(self):
        shell(f"tar -xzf {self.archive} --strip-components=1", self.folder)
        self.assertEqual(shell(f"diff -r . {self.prefix}", self.folder), "")

    def test_every_command_has_a_manual_entry_and_completion(self):
        commands = re.findall(r"^  ([a-z]+) ", self.headroom("--help").stdout, re.MULTILINE)
        manual = gzip.decompress(
            (self.prefix / "share/man/man1/headroom.1.gz").read_bytes()
        ).decode()
        self.assertEqual(re.findall(r"^\.SS (\w+)", manual, re.MULTILINE), commands)
        self.assertEqual(self.complete(""), commands)
        self.assertEqual(self.complete("run", "--shr"), ["--shrink"])
        self.assertEqual(self.complete("run", "sm"), ["smoke"])

    def complete(self, *words):
        script = f"""
            . {self.prefix}/share/bash-completion/completions/headroom
            COMP_WORDS=(headroom {" ".join(map(repr, words))}) COMP_CWORD={len(words)}
            _headroom {cli.HEADROOM}; echo "${{COMPREPLY[@]}}" """
        return shell(script, self.folder).split()

    def test_the_rmsnorm_example(self):
        plugin = self.build_example("rmsnorm_plugin", "plugin.c")
        self.assertEqual(len(self.passes_of(plugin, "op=rmsnorm", "head_dim=100,4096")), 2)

    def test_the_recurrence_example(self):
        plugin = self.build_example("recurrence_plugin", "plugin.c")
        case = ("op=recurrence", "batch=5", "ragged=true", "tp=1,2")
        self.assertEqual(len(self.passes_of(plugin, *case)), 2)

    def test_the_triton_example_with_the_package_in_the_active_python(self):
        shutil.unpack_archive(self.wheel, self.folder / "site", "zip")
        self.env["PYTHONPATH"] = str(self.folder / "site")
        self.env["PATH"] = f"{TOOLS}/python-new/bin:{os.environ['PATH']}"
        plugin = self.prefix / "share/doc/headroom/examples/triton_plugin/attention.py"
        self.assertEqual(len(self.passes_of(plugin, "op=prefill", "q_len=20,70")), 2)

    def test_the_cuda_example(self):
        (source,) = (self.prefix / "share/doc/headroom/examples/cuda_plugin").glob("*.cu")
        plugin = self.build_example("cuda_plugin", source.name)
        self.assertEqual(len(self.passes_of(plugin, "op=prefill", "q_len=20", "kv_heads=1,4")), 2)

    def test_the_library_example(self):
        example = self.prefix / "share/doc/headroom/examples/library/check.c"
        shutil.copy(example, self.folder)
        commands = re.findall(r"^ \*   (\S.*)", example.read_text(), re.MULTILINE)
        rows = shell(
            "\n".join(commands),
            self.folder,
            PKG_CONFIG_PATH=f"{self.prefix}/lib/pkgconfig",
            LD_LIBRARY_PATH=f"{self.prefix}/lib",
        )
        self.assertEqual([json.loads(row)["status"] for row in rows.splitlines()], ["pass"] * 2)
        needed = shell(f"objdump -p {self.prefix}/lib/libheadroom.so", self.folder)
        self.assertLessEqual(set(re.findall(r"NEEDED +([a-z]+)", needed)), {"libc", "libm", "ld"})

    def assert_runs_smoke(self, example, op, kernel):
        """Over 40% of the cases pass, partial tiles among them, and the rest are refused."""
        plugin = self.build_example(example, "plugin.cu")
        chosen = ("--plugin", plugin, "--kernel", kernel, "--device", "sim:8.6,sim:9.0")
        rows = self.rows("run", "smoke", f"op={op}", *chosen)
        passes = [row["key"] for row in rows if row["status"] == "pass"]
        refusals = [row for row in rows if row["status"] == "unsupported" and row["reason"]]
        self.assertEqual(len(passes) + len(refusals), len(rows))
        self.assertGreater(len(passes), 0.4 * len(rows))
        for part in ("ragged=true", "_len=(150|257)", "head_dim=128", "head_dim=256", "kv_heads=1"):
            self.assertRegex("\n".join(passes), part)
        self.assertIn("has no sinks", "\n".join(row["reason"] for row in refusals))
        self.assertEqual([row["hazards"] for row in rows if row["hazards"]], [])

    def test_the_flash_attention_example(self):
        self.assert_runs_smoke("flash_attention_plugin", "prefill", "flash_attention_2")

    def test_flash_attentions_backward_pass_is_within_the_tolerance(self):
        plugin = self.build_example("flash_attention_plugin", "backward.cu")
        chosen = ("--plugin", plugin, "--kernel", "flash_attention_2", "--device", "sim:8.0")
        shape = ("op=prefill_backward", "q_heads=4", "kv_heads=2", "batch=2", "ragged=true")
        patterns = "inputs=normal,edges,sweep,flat,offset"
        for variant in ("head_dim=128", "softcap=20 window=50", "dtype=bf16 causal=false"):
            self.rows("run", *shape, "q_len=150", patterns, *variant.split(), *chosen, "--strict")

    def test_the_flashinfer_example(self):
        self.assert_runs_smoke("flashinfer_plugin", "decode", "flashinfer_decode")

    def test_another_workspace_declares_a_suite_as_a_test(self):
        self.write(
            "WORKSPACE",
            f"""
local_repository(name = "headroom", path = "{cli.ROOT}")
load("@headroom//scripts/bazel:workspace.bzl", "headroom_workspace")
headroom_workspace()
""",
        )
        self.write(
            ".bazelrc",
            "common --noenable_bzlmod\n"
            "build --@headroom//kernels:archs=80 --@headroom//kernels:head_dims=64\n",
        )
        self.write("good.yaml", "sweeps: {op: prefill, q_len: 8}")
        self.write("bad.yaml", "sweeps: {op: prefill, head_dim: 128}")
        self.write(
            "BUILD",
            """
load("@headroom//:defs.bzl", "headroom_suite_test")
[headroom_suite_test(name = n, suite = n + ".yaml", devices = "sim:8.0") for n in ["good", "bad"]]
""",
        )
        bazel = f"{cli.ROOT}/scripts/bazelw"
        output = shell(
            f"{bazel} test :all 2>&1 || true; {bazel} clean --expunge 2>&1",
            self.folder,
            HEADROOM_WORKSPACE=str(self.folder),
        )
        self.assertRegex(output, r"//:good +PASSED")
        self.assertRegex(output, r"//:bad +FAILED")
