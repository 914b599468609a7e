"""scripts/peers.py, under a Python that has PyTorch for the CPU. tests/peers/run starts it."""

import json
import os
import signal
import subprocess
import sys

from tests.cli import HEADROOM, ROOT, CliTest

PEERS = ROOT / "scripts/peers.py"
IMITATED, PLAIN = True, False
HELPERS = [ROOT / each for each in ("scripts", "tests/peers", "tests/python/plugins/samples")]
BUILT = HEADROOM.parent.parent
TINY = ("op=prefill", "q_len=40")
CPU = ("--device", "cpu")
BRIEFLY = ("--min-time", "1e-6", "--max-time", "3600")

ATTENTION = """
sweeps:
  - op: [prefill, prefill_backward]
    batch: 2
    q_len: 70
    each: [{causal: false}, {kv_heads: 2, dtype: bf16}, {window: 9}, {kv_len: 100, scale: 0.3}]
  - op: decode
    batch: 3
    kv_heads: 2
    kv_len: 300
    each: [{page_size: 256}, {page_size: 256, window: 20}]
"""


class PeersTest(CliTest):
    def command(self, imitated, *arguments):
        hook = "import sys\nif sys.argv[0] == '-c': import imitations" if imitated else ""
        self.write("sitecustomize.py", hook)
        self.env["PYTHONPATH"] = os.pathsep.join(map(str, [self.folder, *HELPERS]))
        self.env["HEADROOM_BAZEL_BIN"] = str(BUILT)
        return [sys.executable, PEERS, "--headroom", HEADROOM, *arguments]

    def stored(self):
        lines = self.headroom("export").stdout.splitlines() if self.db.exists() else []
        return [json.loads(line) for line in lines]

    def peers(self, imitated, *arguments, exits=0, fresh=True):
        """Runs the script, and returns what it printed and what it stored."""
        if fresh:
            self.db.unlink(missing_ok=True)
        command = self.command(imitated, *arguments)
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, exits, done.stdout + done.stderr)
        return done.stdout + done.stderr, self.stored()

    def statuses(self, rows):
        return {(row["kernel"], row["status"]) for row in rows}

    def test_pytorch_is_checked_on_the_cpu_and_never_timed(self):
        suite = self.write("suite.yaml", ATTENTION)
        text, rows = self.peers(PLAIN, suite, *CPU, "--label", "theirs")
        self.assertIn("Leaving out flashinfer", text)
        self.assertNotIn("flash_mla", text)  # no case is of its op
        self.assertEqual(
            self.statuses(rows),
            {
                ("torch_flash", "pass"),
                ("torch_cudnn", "unsupported"),
                ("torch_efficient", "unsupported"),
            },
        )
        self.assertEqual(
            {(row["device"], row["cc"], row["time_us"], row["run"]["label"]) for row in rows},
            {("cpu", None, None, "theirs")},
        )
        ours = self.rows("plan", suite, "--device", "sim:8.0")
        self.assertEqual({row["key"] for row in rows}, {row["key"] for row in ours})

    def test_each_library_gets_the_layout_that_it_documents(self):
        extra = """
  - {op: mla_decode, batch: 2, q_len: 2, kv_len: 70}
  - {op: sparse_mla, dtype: bf16, kv_dtype: [bf16, packed], q_heads: 64, q_len: 2, kv_len: 70}
  - {op: [ssd_scan, ssd_backward], batch: 2, seq_len: 30, groups: 2}
  - {op: ssm_step, batch: 3, groups: 2, dtype: bf16}
  - {op: [delta_scan, delta_step], batch: 2, seq_len: 5, key_heads: 2, channel_gate: [false, true]}
"""
        _, rows = self.peers(IMITATED, self.write("suite.yaml", ATTENTION + extra), *CPU)
        others = {pair for pair in self.statuses(rows) if not pair[0].startswith("torch")}
        names = "flash_attn_2 flash_attn_3 flashinfer flash_mla flash_mla_sparse"
        names += " mamba_ssm_scan mamba_ssm_step fla"
        self.assertEqual(others, {(name, "pass") for name in names.split()})

    def test_a_bad_peer_is_a_finding(self):
        for flaw, status in [("scale", "wrong"), ("dies", "fault")]:
            self.env["FLAW"] = flaw
            _, rows = self.peers(
                IMITATED, "op=prefill", "q_len=42", *CPU, "--kernel", "flash_attn_2", exits=1
            )
            self.assertEqual(self.statuses(rows), {("flash_attn_2", status)})

    def timed(self, *case):
        """flash_attn_2's row from the stand-in, and how many samples had no blocker."""
        log = self.write("calls.txt", "")
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.env |= {"PRETEND_GPU": "1", "LD_LIBRARY_PATH": str(BUILT / "tests/standin/lib")}
        self.env["STANDIN_LOG"] = str(log)
        library = ("--timing-library", BUILT / "harness/timing/libheadroom_timing.so")
        _, (row,) = self.peers(IMITATED, *case, *library, "--kernel", "flash_attn_2", *BRIEFLY)
        calls = log.read_text()
        return row, calls.count("# launched timing_flush") - calls.count(
            "# launched timing_blocker"
        )

    def test_flash_attention_2s_paged_call_is_timed_without_the_blocking_kernel(self):
        row, unheld = self.timed("op=decode", "kv_len=300", "page_size=256")
        self.assertGreater(unheld, 10)
        self.assertAlmostEqual(row["time_us"], 100, places=3)
        self.assertIn("waits for the device", row["reason"])

    def test_any_other_peer_that_waits_is_timed_and_is_no_finding(self):
        self.env["FLAW"] = "waits"
        row, _ = self.timed(*TINY)
        self.assertAlmostEqual(row["time_us"], 100, places=3)
        self.assertIn("waits for the device", row["reason"])

    def test_a_stopped_script_keeps_its_cases_in_one_unfinished_run(self):
        self.env["FLAW"] = "hangs"
        cases = ("op=prefill", "q_len=40,41,42", *CPU, "--kernel", "torch_flash,flash_attn_2")
        command = self.command(IMITATED, *cases)
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE) as script:
            for _ in range(4):
                self.assertTrue(script.stdout.readline().startswith(b"pass"))
            script.send_signal(signal.SIGTERM)
        self.assertEqual(script.returncode, 3)
        rows = self.stored()
        self.assertEqual([row["case"]["q_len"] for row in rows], [40, 40, 41, 41])
        runs = {(row["run"]["uid"], row["run"]["finished_at"]) for row in rows}
        self.assertEqual(runs, {(rows[0]["run"]["uid"], None)})

    def test_calls_for_subsets_share_a_database_and_a_label(self):
        suite = self.write("suite.yaml", ATTENTION)
        common = (IMITATED, suite, *CPU, "--label", "theirs")
        self.peers(*common, "op=prefill", "--kernel", "torch_flash", "--kernel", "flashinfer")
        _, rows = self.peers(*common, "op=decode", "--without", "flashinfer", fresh=False)
        ran = {(row["op"], row["kernel"]) for row in rows if row["status"] == "pass"}
        decode = {("decode", name) for name in ("torch_flash", "flash_attn_2", "flash_attn_3")}
        self.assertEqual(ran, {("prefill", "torch_flash"), ("prefill", "flashinfer")} | decode)
        runs = {row["run"]["uid"]: row["run"] for row in rows}.values()
        self.assertEqual(
            [(run["label"], run["pair_count"]) for run in runs], [("theirs", 4), ("theirs", 2)]
        )
        self.assertTrue(all(run["finished_at"] for run in runs))

    def test_flash_attn_4s_package_is_not_taken_for_version_2(self):
        (self.folder / "flash_attn/cute").mkdir(parents=True)
        self.env["HIDDEN"] = "flash_attn_2"
        text, rows = self.peers(IMITATED, *TINY, *CPU)
        self.assertIn("Leaving out flash_attn_2: this flash_attn is another version", text)
        self.assertNotIn("flash_attn_2", {row["kernel"] for row in rows})

    def test_a_peer_or_an_op_that_was_asked_for_and_did_not_run_gives_no_verdict(self):
        text, rows = self.peers(PLAIN, *TINY, *CPU, "--kernel", "flashinfer,torch_flash", exits=3)
        self.assertIn("flashinfer did not run", text)
        self.assertEqual(self.statuses(rows), {("torch_flash", "pass")})
        text, _ = self.peers(PLAIN, "op=prefill,ssm_step", *CPU, exits=3)
        self.assertIn("no installed peer does ssm_step", text)

    def test_times_come_from_the_harness_and_land_beside_ours(self):
        row, unheld = self.timed(*TINY)
        self.assertLess(unheld, 5)
        self.assertEqual((row["device"], row["device_name"]), ("gpu:0", "Stand-in 8.0"))
        self.assertAlmostEqual(row["time_us"], 100, places=3)  # a megabyte at 10 GB/s
        self.assertAlmostEqual(row["timing"]["peak_gbps"], 10, places=3)
        self.assertEqual((len(row["samples_us"]), row["timing"]["clock_mhz"]), (10, 1000))

    def test_what_cannot_run_gives_no_verdict_or_is_bad_input(self):
        self.assertIn("no gpu:0", self.peers(PLAIN, *TINY, exits=3)[0])
        self.assertIn("head_dim", self.peers(PLAIN, "op=prefill", "headdim=8", *CPU, exits=2)[0])
        _, rows = self.peers(PLAIN, *TINY, "sinks=true", *CPU, exits=3)
        self.assertEqual(
            {row["reason"] for row in rows}, {"scripts/peers.py does not do sinks=true"}
        )
