"""The GPU backend, through the real binary and the stand-in driver."""

import collections
import json

from tests import launch_test, tensor_file
from tests.standin.gpu import BRIEFLY, PLUGIN, TINY, GpuTest

UNTIMED = ("--timing", "off")
OUT_OF_MEMORY, ILLEGAL_ADDRESS, UNKNOWN = 2, 700, 999


class DevicesTest(GpuTest):
    def gpus(self, *keys):
        cards = [card for card in self.json("devices")["devices"] if not card["simulated"]]
        return [tuple(card[key] for key in keys) for card in cards]

    def test_each_card_has_its_own_limits(self):
        self.configure(cards="9.0,7.5,8.6", multiprocessors=7)
        self.assertEqual(
            self.gpus("device", "cc", "shared_limit", "threads_per_multiprocessor"),
            [
                ("gpu:0", "9.0", 232448, 2048),
                ("gpu:1", "7.5", 65536, 1024),
                ("gpu:2", "8.6", 101376, 1536),
            ],
        )
        self.assertEqual(set(self.gpus("multiprocessors", "memory_bytes")), {(7, 1 << 30)})

    def test_a_card_keeps_its_uuid_under_cuda_visible_devices(self):
        self.configure(cards="9.0,7.5,8.0")
        self.env["CUDA_VISIBLE_DEVICES"] = "2,GPU-a0a0"
        self.assertEqual(
            self.gpus("device", "cc", "uuid"),
            [
                ("gpu:0", "8.0", "GPU-a2a2a2a2-a2a2-a2a2-a2a2-a2a2a2a2a2a2"),
                ("gpu:1", "9.0", "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0"),
            ],
        )
        # NVML's first card idles at another clock.
        rows = self.rows("run", *TINY, *BRIEFLY, "--device", "gpu:0")
        self.assertEqual({(row["cc"], row["timing"]["clock_mhz"]) for row in rows}, {("8.0", 1000)})

    def test_auto_is_every_card_and_else_the_simulator(self):
        self.configure(cards="8.0,8.0")
        devices = {row["device"] for row in self.rows("run", *TINY, *UNTIMED)}
        self.assertEqual(devices, {"gpu:0", "gpu:1"})
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.assertTrue(all(row["simulated"] for row in self.rows("plan", *TINY)))

    def test_no_such_gpu_is_never_a_fallback(self):
        done = self.headroom("run", *TINY, "--device", "gpu:1", exits=3)
        self.assertIn("the last visible GPU is gpu:0", done.stderr)
        self.assertFalse(self.db.exists())

    def test_an_old_driver_gives_no_verdict(self):
        self.configure(driver_version=12040)
        for command in [("devices",), ("run", *TINY), ("run", *TINY, "--device", "gpu:0")]:
            done = self.headroom(*command, exits=3)
            self.assertIn("too old: it runs CUDA 12.4", done.stdout + done.stderr)
        self.headroom("run", *TINY, "--device", "sim:8.0")

    def test_a_card_gets_a_cubin_where_one_fits_and_else_the_ptx(self):
        for cc, image in [
            ("7.5", "a cubin for sm_75"),
            ("8.0", "a cubin for sm_80"),
            ("8.7", "PTX"),
            ("9.0", "a cubin for sm_90"),
            ("10.3", "a cubin for sm_100"),
            ("11.0", "PTX"),
            ("12.1", "a cubin for sm_120"),
        ]:
            with self.subTest(cc=cc):
                self.configure(cards=cc)
                loads = [line for line in self.logged("run", *TINY, *BRIEFLY) if "# loaded" in line]
                self.assertEqual(set(loads), {f"# loaded {image}"})

    def test_large_tiles_opt_in_to_their_shared_memory(self):
        for cc in ["8.0", "9.0"]:
            self.configure(cards=cc)
            rows = self.rows("run", *TINY, "head_dim=256", *UNTIMED)
            self.assertGreater(rows[-1]["resources"]["shared_bytes"], 48 << 10)


class SmallCardTest(GpuTest):
    def test_smoke_leaves_out_what_it_cannot_hold_and_says_so(self):
        def cases(*device):
            done = self.headroom("plan", "smoke", *device, "--json", "-")
            return {row["key"] for row in json.loads(done.stdout)["results"]}, done.stderr

        everything, silence = cases("--device", "sim:8.0")
        fitting, note = cases()
        self.assertNotIn("left out", silence)
        self.assertIn(f"{len(everything - fitting)} of the suite's cases are left out", note)
        self.assertGreaterEqual(len(everything - fitting), 7)
        self.assertFalse([key for key in fitting if "spread" in key])
        self.configure(memory_mib=48 << 10)
        self.assertEqual(cases()[0], everything)


class FailureTest(GpuTest):
    def test_a_fault_costs_only_its_own_row(self):
        kernels = "wild,hoards,prefill_mma"
        rows = self.rows("run", *TINY, "seed=1,2", *PLUGIN, "--kernel", kernels, *BRIEFLY, exits=1)
        self.assertEqual(
            [(row["kernel"], row["status"], row["fault"]) for row in rows],
            2
            * [
                ("wild", "fault", "out-of-bounds"),
                ("hoards", "unsupported", None),
                ("prefill_mma", "pass", None),
            ],
        )
        self.assertIn("CUDA_ERROR_ILLEGAL_ADDRESS", rows[0]["reason"])
        self.assertIn("workspace needs", rows[1]["reason"])

    def test_a_card_lost_for_a_moment_costs_one_row(self):
        self.configure(fail=f"cuStreamSynchronize:{UNKNOWN}:20", fail_once=self.folder / "failed")
        rows = self.rows("run", *TINY, "seed=1,2,3", *UNTIMED, exits=1)
        failed = [row["reason"] for row in rows if row["status"] != "pass"]
        self.assertEqual((len(rows), len(failed)), (6, 1))
        self.assertIn("the card may be lost", failed[0])

    def test_a_poisoned_context_shows_through_cublas(self):
        self.configure(fail=f"cuLaunchKernel:{ILLEGAL_ADDRESS}:3", fail_once=self.folder / "failed")
        rows = self.by_kernel(*TINY, *UNTIMED, exits=1)
        self.assertEqual(rows["cublas"]["fault"], "out-of-bounds")
        self.assertEqual(rows["prefill_mma"]["status"], "pass")

    def test_every_call_fails_in_turn(self):
        """At its first and its last use. No failure crashes, and none goes unsaid."""
        command = ("run", *TINY, *BRIEFLY, "--timing", "graph")
        self.configure(speed=":0.01")  # slow work is replayed only once a sample
        calls = collections.Counter(line for line in self.logged(*command) if line[0] != "#")
        self.assertGreater(len(calls), 45)
        # These only give something back, or report clocks, so the results still stand.
        harmless = ("Destroy", "Free", "Release", "Unload", "nvml", "PCIBusId")
        for call, count in calls.items():
            # The parent makes some calls too, and each process counts its own.
            in_parent = call.startswith(("cuInit", "cuDevice", "cuDriver", "nvml"))
            for use in {1} if in_parent else {1, count}:
                with self.subTest(call=call, use=use):
                    marker = self.folder / f"{call}.{use}"
                    self.configure(fail=f"{call}:{OUT_OF_MEMORY}:{use}", fail_once=marker)
                    done = self.headroom(*command, "--strict", exits=None)
                    self.assertTrue(marker.exists())
                    self.assertNotRegex(done.stdout, "the worker (died|exited)")
                    if done.returncode == 0:
                        self.assertTrue(any(word in call for word in harmless))
                    else:
                        self.assertIn(done.returncode, (1, 3))
                        name = call.removesuffix("_v2").removesuffix("WithFlags")
                        self.assertIn(name, done.stdout + done.stderr)

    def test_a_cublas_that_cannot_start_is_not_blamed_on_ours(self):
        self.configure(fail="cublasCreate_v2:1")
        done = self.headroom("run", *TINY, "batch=1,2", "--kernel", "prefill_mma", *BRIEFLY)
        self.assertIn("going on without cuBLAS", done.stderr)

    def test_no_cublas_leaves_ours_checked_and_timed(self):
        self.hide("libcublas.so.13")
        (row,) = self.rows("run", *TINY, *BRIEFLY)
        self.assertEqual((row["kernel"], row["status"]), ("prefill_mma", "pass"))
        self.assertGreater(row["time_us"], 0)
        for unknown in ["speedup", "peak_tflops", "roofline_share"]:
            self.assertIsNone(row["timing"][unknown])
        (row,) = self.rows("run", *TINY, "--kernel", "cublas", exits=3)
        self.assertIn("LD_LIBRARY_PATH", row["reason"])


class LaunchTest(GpuTest):
    def launch(self, ptx=launch_test.SCALE, exits=0, contents=launch_test.TENSORS, **changes):
        self.write("kernel.ptx", ptx)
        self.write("tensors.safetensors", tensor_file.encode(contents))
        path = self.write("launch.json", json.dumps(launch_test.LAUNCH | changes))
        done = self.headroom("launch", path, "--device", "gpu:0", "--json", "-", exits=exits)
        return done.stderr if exits == 2 else json.loads(done.stdout)["results"][0]

    def test_a_pass_has_no_counters(self):
        row = self.launch()
        self.assertEqual((row["status"], row["simulated"], row["counters"]), ("pass", False, None))

    def test_limits_give_the_need_and_the_limit(self):
        for change, words in [
            ({"grid": [1, 65536, 1]}, "65536; the range is 1 to 65535"),
            ({"block": [64, 32, 1]}, "2048; the range is 1 to 1024"),
            ({"shared_bytes": 166913}, "166913; the range is 0 to 166912"),
        ]:
            row = self.launch(exits=1, **change)
            self.assertEqual(row["fault"], "launch-limit")
            self.assertIn(words, row["reason"])

    def test_a_misaligned_address(self):
        row = self.launch(launch_test.SCALE.replace("[%rd1];", "[%rd1+2];"), exits=1, block=[1] * 3)
        self.assertEqual(row["fault"], "misaligned")

    def test_ptx_for_another_card(self):
        row = self.launch(launch_test.SCALE.replace("sm_80", "sm_90a"), exits=1)
        self.assertEqual(row["fault"], "unsupported-arch")

    def test_a_bad_launch_is_bad_input(self):
        self.assertIn("entry 'other'", self.launch(entry="other", exits=2))
        self.assertIn("takes 2 arguments, not 1", self.launch(args=[{"tensor": "data"}], exits=2))
        self.assertIn("has 8 bytes, not 4", self.launch(args=[{"i32": 0}, {"f32": 2}], exits=2))
        self.assertIn("INVALID_PTX", self.launch(launch_test.SCALE[:-8], exits=2))

    def test_a_tensor_map_is_encoded_by_the_driver(self):
        self.configure(cards="9.0")
        ptx = launch_test.SCALE.replace("sm_80", "sm_90").replace(
            "factor)", "factor, .param .align 64 .b8 map[128])", 1
        )

        def with_box(box):
            tensor_map = {"tensor": "data", "dims": [4], "strides": [], "box": [box], "swizzle": 0}
            return [*launch_test.LAUNCH["args"], {"tensor_map": tensor_map}]

        self.assertEqual(self.launch(ptx, args=with_box(4))["status"], "pass")
        self.assertIn("cuTensorMapEncodeTiled", self.launch(ptx, args=with_box(3), exits=2))

    def test_blackwell_gets_bit_85_cleared_for_a_tensor_under_128_kb(self):
        traps_on_bit = """.version 8.0
.target sm_90
.address_size 64
.visible .entry scale(.param .align 64 .b8 map[128]) {
  .reg .b64 %word;
  .reg .pred %set;
  ld.param.u64 %word, [map+8];
  and.b64 %word, %word, 0x200000;
  setp.ne.u64 %set, %word, 0;
  @%set trap;
  ret;
}
"""
        self.configure(faults="tensor_map_bit")
        for cc, stride, cleared in [
            ("10.0", 32, True),
            ("12.0", (128 << 10) - 32, True),
            ("10.0", (128 << 10) - 16, False),
            ("9.0", 32, False),
        ]:
            with self.subTest(cc=cc, stride=stride):
                self.configure(cards=cc)
                rows = {"tensor": "rows", "dims": [4, 2], "strides": [stride], "box": [4, 1]}
                zeros = tensor_file.Tensor.of("F32", [32768], [0] * 32768)
                tensors = {"rows": zeros, "zeros": zeros}
                self.launch(
                    traps_on_bit,
                    exits=0 if cleared else 1,
                    contents=launch_test.TENSORS | tensors,
                    args=[{"tensor_map": rows | {"swizzle": 0}}],
                    expect=[{"tensor": "rows", "equals": "zeros", "atol": 0, "rtol": 0}],
                )
