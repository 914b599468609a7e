"""The script in the hardware bundle, on a stand-in card."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess

from tests.cli import HEADROOM, ROOT
from tests.clock.stopped import stopped_clock
from tests.standin.gpu import BRIEFLY, GpuTest

BUNDLED = ROOT / "scripts/bundled"
SMALL = "sweeps: [{op: prefill, q_heads: 1, q_len: [1, 8, 16]}]"
BENCH = """
sweeps:
  - {op: prefill, q_heads: 1, q_len: 16}
  - {op: prefill_backward, q_heads: 1, q_len: 16}
  - {op: [decode, paged_prefill], q_heads: 1, q_len: 1, kv_len: 16}
  - {op: [mla_decode, sparse_mla], q_heads: 16, kv_len: 8, topk: 8}
  - {op: [ssd_scan, ssd_backward], heads: 1, head_dim: 16, state_dim: 16, seq_len: 8}
  - {op: ssm_step, heads: 1, head_dim: 16, state_dim: 16}
  - {op: [delta_scan, delta_step], heads: 1, head_dim: 8, seq_len: 3}
"""


def table(text):
    """The words after each line's work, by (work, against)."""
    before, _, lines = text.rpartition("mean lowest\n")
    start = before.splitlines()[-1].index("against")
    cells = [(line[:start].strip(), line[start:].split()) for line in lines.splitlines()]
    return {(work, words[0]): words[1:] for work, words in cells}


class ScriptTest(GpuTest):
    def setUp(self):
        super().setUp()
        self.bundle = self.folder / "the bundle"
        shutil.copytree(BUNDLED, self.bundle)
        # Neither Headroom's limits nor the script's own may end a step on a slow machine.
        settings = [f"{name}={value}" for name, value in stopped_clock().items()]
        self.script(
            "the bundle/headroom", f'exec env {shlex.join([*settings, str(HEADROOM)])} "$@"'
        )
        real = shutil.which("timeout")
        self.script("timeout", f'case $1 in --*) shift ;; esac; shift; exec {real} 0 "$@"')
        self.env |= {"PATH": f"{self.folder}:{self.env['PATH']}", "HEADROOM_SECONDS": "1000000"}
        (self.bundle / "COMMIT").write_text("abc123\n")
        (self.bundle / "suites").mkdir()
        for name, text in [("smoke", BENCH), ("known-faults", SMALL), ("bench", BENCH)]:
            (self.bundle / f"suites/{name}.yaml").write_text(text)
        self.env |= {"HEADROOM_TIMING": " ".join(BRIEFLY), "HEADROOM_PYTHON": "false"}
        self.env["HEADROOM_QUALIFY"] = " ".join(self.prepare_to_qualify())
        self.env.pop("HEADROOM_SHARED", None)

    def script(self, name, line):
        self.write(name, f"#!/bin/sh\n{line}\n").chmod(0o755)

    def run_script(self, exits):
        done = subprocess.run(
            [self.bundle / "run", "out"],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
        )
        log = self.folder / "out/log.txt"
        logged = log.read_text()[-2000:] if log.exists() else ""
        self.assertEqual(done.returncode, exits, done.stdout + done.stderr + logged)
        return done.stdout + done.stderr

    def test_it_checks_times_records_and_ends_with_the_table(self):
        text = self.run_script(exits=0)
        self.assertRegex(text, r"qualify +passed")
        self.assertRegex(text, r"peers prefill +skipped")
        self.assertRegex(text, r"bench prefill_backward +passed")
        self.assertRegex(text, r"bits of dot products +passed")
        self.assertTrue(json.loads((self.folder / "out/bits-smoke.json").read_text())["outputs"])
        self.assertEqual(table(text)["decode", "copy"][1], "1/3")
        self.assertEqual(table(text)["prefill", "torch_cudnn"][-2:], ["not", "measured"])
        self.assertRegex(text.splitlines()[-1], "^delta step")
        counts = self.json("import", "out/record.jsonl")
        self.assertGreater(counts["imported"], 7)
        self.assertIn("an earlier run", self.run_script(exits=2))

    def test_a_fault_fails_it(self):
        self.configure(fail="cuLaunchKernel:700", fail_once=self.folder / "failed")
        self.assertRegex(self.run_script(exits=1), r"check prefill \w+ +FAILED")

    def test_prefill_and_its_peers_give_a_table_before_anything_else_runs(self):
        self.script("python", f'echo "$@" >>{shlex.quote(str(self.folder / "asked"))}')
        self.env["HEADROOM_PYTHON"] = "python"
        first = self.run_script(exits=0).partition("mean lowest")[0]
        steps = re.findall(r"(?m)^ *\d+ s  (\w+) +(prefill|out)", first)
        expected = [("check", "prefill")] * 2 + [("bench", "prefill"), ("peers", "prefill")]
        self.assertEqual(steps, [*expected, ("record", "out")])
        self.assertNotIn("decode", first)
        calls = [line for line in (self.folder / "asked").open() if "peers.py" in line]
        self.assertIn("--kernel torch_cudnn,torch_flash op=prefill", calls[0])

    def test_a_kernel_that_fails_the_check_is_left_out_of_the_later_suites(self):
        self.configure(faults="wrong_gemm")
        text = self.run_script(exits=1)
        self.assertRegex(text, r"check prefill cublas +FAILED")
        self.assertRegex(text, r"bench prefill +passed")
        self.assertRegex(text, r"known faults +passed")

    def test_without_a_sound_cublas_our_kernels_witness_each_other(self):
        self.configure(cards="9.0", faults="wrong_gemm")
        self.write("the bundle/suites/bench.yaml", "sweeps: [{op: prefill, q_len: 300}]")
        self.env["HEADROOM_TIMING"] += " --reference-flops 1e5"
        self.assertRegex(self.run_script(exits=1), r"bench prefill +passed")

    def test_an_interruption_ends_the_step_and_keeps_the_record(self):
        self.script("python", "case $1 in *peers.py) echo began >began; exec sleep 1000 ;; esac")
        self.env["HEADROOM_PYTHON"] = "python"
        os.mkfifo(self.folder / "began")
        for number in (signal.SIGHUP, signal.SIGTERM):
            command = [self.bundle / "run", number.name]
            with subprocess.Popen(command, cwd=self.folder, env=self.env) as script:
                (self.folder / "began").read_text()
                script.send_signal(number)
            self.assertEqual(script.returncode, 3)
            self.assertIn("bench@", (self.folder / number.name / "record.jsonl").read_text())

    def test_a_mistyped_data_folder_is_bad_input(self):
        self.env["HEADROOM_SHARED"] = "nowhere"
        self.assertIn("no ptx/index.tsv", self.run_script(exits=2))

    def test_steps_that_do_not_fit_give_no_verdict(self):
        self.env["HEADROOM_SECONDS"] = "1"
        text = self.run_script(exits=3)
        self.assertRegex(text, r"check prefill mma +no verdict: not started")
        self.assertRegex(text, r"bench prefill +no verdict: no kernel passed the check")

    def test_no_gpu_gives_no_verdict(self):
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.assertIn("no gpu:0", self.run_script(exits=3))
