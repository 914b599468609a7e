"""Plugins that launch with <<<>>>, on the simulator."""

import subprocess

from tests import tensor_file
from tests.cli import ROOT, CliTest
from tests.standin.gpu import GpuTest
from tests.tensor_file import Tensor

SMALL = ("op=prefill", "q_len=5", "kv_len=9", "q_heads=2")


def choose(plugin, kernel, device="sim:8.0"):
    return "--plugin", ROOT / "tests/exec" / plugin, "--kernel", kernel, "--device", device


class CudaPluginTest(CliTest):
    def statuses(self, *arguments, exits=0):
        return [row["status"] for row in self.rows(*arguments, exits=exits)]

    def case_file(self):
        ones = Tensor.of("F16", [2, 1, 64], [1] * 128)
        lengths = Tensor.of("I32", [2], [0, 2])
        tensors = {
            "q": ones,
            "k": ones,
            "v": ones,
            "cu_seqlens_q": lengths,
            "cu_seqlens_k": lengths,
        }
        return self.write("case.safetensors", tensor_file.encode(tensors, {"op": "prefill"}))

    def test_the_example_is_right_and_has_counters(self):
        suite = self.write(
            "s.yaml",
            """sweeps:
              op: prefill
              q_len: 7
              kv_len: [3, 12]
              kv_heads: 2
              each:
                - {causal: false, dtype: bf16, layout: head_major}
                - {window: 4, softcap: 5, head_dim: 40, layout: padded}
                - {alibi: true, sinks: true, batch: 5, ragged: true, tp: 2}
            """,
        )
        rows = self.rows("run", suite, *choose("example.so", "plain_attention", "sim:8.0,sim:12.0"))
        self.assertEqual([row["status"] for row in rows], ["pass"] * 12)
        self.assertTrue(all(row["counters"]["global_read_sectors"] > 0 for row in rows))
        self.assertEqual({row["time_us"] for row in rows}, {None})

    def test_the_gate_sees_its_shared_memory_grow(self):
        for label, size in [("base", 2048), ("head", 46 << 10)]:
            self.env["DYNAMIC_SHARED_BYTES"] = str(size)
            (row,) = self.rows("run", *SMALL, *choose("variants.so", "sized"), "--label", label)
            self.assertEqual(row["resources"]["shared_bytes"], size + 4096)
            self.assertRegex(row["kernel_hash"], "^[0-9a-f]{16}$")
        self.assertEqual(row["resources"]["occupancy_bound"], "shared memory")
        done = self.headroom("gate", "--base", "base", "--head", "head", exits=1)
        self.assertRegex(done.stdout, "shared")

    def test_registers_are_given_only_for_the_devices_own_cubin(self):
        own, other = self.rows(
            "run", *SMALL, *choose("example.so", "plain_attention", "sim:7.5,sim:9.0")
        )
        self.assertGreater(own["resources"]["registers"], 8)
        self.assertIsNone(other["resources"]["registers"])
        (variant,) = self.rows("run", *SMALL, *choose("variants.so", "forks_and_joins"))
        self.assertNotEqual(variant["kernel_hash"], own["kernel_hash"])

    def test_a_launch_by_the_driver_api_is_checked_too(self):
        (row,) = self.rows("run", *SMALL, *choose("variants.so", "traps_by_driver"), exits=1)
        self.assertEqual(row["fault"], "crash")
        self.assertIn("kernel stop", row["reason"])

    def test_each_device_is_seen_as_itself(self):
        two = "sim:7.5,sim:9.0"
        kernels = choose("variants.so", "forks_and_joins,keeps_memory", two)
        self.assertEqual(self.statuses("run", *SMALL, "seed=0,1", "-j1", *kernels), ["pass"] * 8)
        kernel = choose("variants.so", "forks_and_joins", two)
        self.assertEqual(self.statuses("plan", *SMALL, *kernel), ["planned"] * 2)
        self.assertEqual(self.statuses("replay", self.case_file(), *kernel), ["pass"] * 2)

    def test_mistakes_are_named_and_spoil_no_other_kernel(self):
        expected = {
            "default_stream": ("wrong", None, "another stream .* the default stream"),
            "never_forks": ("wrong", None, "another stream .* does not wait for it"),
            "never_joins": ("wrong", None, "attention.* another stream .* never joined"),
            "host_waits": ("wrong", None, "another stream .* never joined"),
            "races": ("fault", "race", "attention.*lse.* cudaMemsetAsync, on the handed stream"),
            "overruns": ("fault", "out-of-bounds", "lse"),
            "too_much_shared": ("fault", "launch-limit", "1048576 bytes of dynamic shared"),
            "missing_call": ("unchecked", None, "cudaIpcCloseMemHandle is not simulated"),
            "forks_and_joins": ("pass", None, "^$"),
        }
        kernels = choose("variants.so", ",".join(expected))
        rows = self.rows("run", *SMALL, "seed=0,1", "-j1", *kernels, exits=1)
        self.assertEqual(len(rows), 2 * len(expected))
        for row in rows:
            with self.subTest(row["kernel"]):
                status, fault, reason = expected[row["kernel"]]
                self.assertEqual((row["status"], row["fault"]), (status, fault), row["reason"])
                self.assertRegex(row["reason"] or "", "(?s)" + reason)

    def test_a_static_runtime_is_refused(self):
        done = self.headroom("run", *SMALL, *choose("static.so", "plain_attention"), exits=2)
        self.assertRegex(done.stderr, "static.so: .*static CUDA runtime.* -cudart shared")


class MixedDevicesTest(GpuTest):
    def test_only_the_gpus_worker_gets_the_installed_runtime(self):
        self.write("installed.c", "int cudaRuntimeGetVersion(int *v) { *v = 99000; return 0; }")
        plugin = ROOT / "tests/exec/version_plugin.c"
        for arguments in (
            ["installed.c", "-Wl,-soname,libcudart.so.13", "-o", "libcudart.so.13"],
            ["-I", ROOT, plugin, "libcudart.so.13", "-Wl,-rpath,$ORIGIN", "-o", "version.so"],
        ):
            subprocess.run(["cc", "-shared", "-fPIC", *arguments], cwd=self.folder, check=True)
        chosen = ("--plugin", "version.so", "--kernel", "version", "--device", "gpu:0,sim:8.0")
        reasons = {
            row["device"]: row["reason"] for row in self.rows("run", *SMALL, *chosen, exits=3)
        }
        self.assertEqual(reasons, {"gpu:0": "runtime 99", "sim:8.0": "runtime 13"})
