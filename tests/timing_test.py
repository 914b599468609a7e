"""Timing and tuning, on a stand-in card of 10 GB/s and 0.1 TFLOP/s at 1,000 MHz."""

import json

from tests.standin.gpu import BRIEFLY, PLUGIN, TINY, GpuTest

OURS = ("--kernel", "prefill_mma")


class TimingTest(GpuTest):
    def test_figures_follow_from_the_time_and_the_ceilings(self):
        rows = self.by_kernel(*TINY, *BRIEFLY)
        ours, timing = rows["prefill_mma"], rows["prefill_mma"]["timing"]
        floor_us = max(ours["flops"] / 1e5, ours["bytes"] / 1e4)
        for figure, expected in [
            ("peak_gbps", 10),
            ("peak_tflops", 0.1),
            ("tflops", ours["flops"] / ours["time_us"] / 1e6),
            ("gbps", ours["bytes"] / ours["time_us"] / 1e3),
            ("speedup", rows["cublas"]["time_us"] / ours["time_us"]),
            ("roofline_share", floor_us / ours["time_us"]),
        ]:
            self.assertAlmostEqual(timing[figure] / expected, 1, places=4, msg=figure)
        self.assertEqual(
            [timing[key] for key in ("mode", "samples", "clock_mhz", "throttle_reasons")],
            ["cold", 10, 1000, 0],
        )
        stored = json.loads(self.headroom("export").stdout.splitlines()[-1])
        self.assertEqual(len(stored["samples_us"]), 10)

    def test_a_sample_is_flush_blocker_start_work_stop(self):
        log = self.logged("run", *TINY, *BRIEFLY, *OURS)
        queued = [line for line in log if line.startswith(("cuMemset", "cuEventR", "# launched"))]
        self.assertRegex(
            " ".join(queued[-5:]),
            r"^# launched timing_flush # launched timing_blocker cuEventRecord # launched \w+ "
            r"cuEventRecord$",
        )

    def test_the_flush_reads_twice_the_cache_and_writes_nothing(self):
        log = self.logged("run", *TINY, *BRIEFLY, *OURS)
        flushes = {line for line in log if line.startswith("# timing_flush ")}
        self.assertEqual(flushes, {"# timing_flush read 16384 bytes and wrote 0"})

    def test_a_graph_is_replayed_warm_and_timed_for_one_execution(self):
        cold = self.by_kernel(*TINY, *BRIEFLY)
        for kernel, row in self.by_kernel(*TINY, *BRIEFLY, "--timing", "graph").items():
            self.assertEqual(row["timing"]["mode"], "graph")
            self.assertAlmostEqual(row["time_us"] / cold[kernel]["time_us"], 1, places=4)
        log = self.logged("run", *TINY, *BRIEFLY, *OURS, "--timing", "graph")
        self.assertNotIn("# launched timing_flush", log[log.index("cuGraphLaunch") :])

    def test_timing_leaves_the_kernels_hash_alone(self):
        (timed,) = self.rows("run", *TINY, *BRIEFLY, *OURS)
        (untimed,) = self.rows("run", *TINY, *OURS, "--timing", "off")
        self.assertEqual(timed["kernel_hash"], untimed["kernel_hash"])
        self.assertIsNone(untimed["time_us"])

    def test_throttled_samples_are_dropped_and_counted(self):
        (steady,) = self.rows("run", *TINY, *BRIEFLY, *OURS)
        self.configure(mhz="1000,1000,1000,1000,700")
        (row,) = self.rows("run", *TINY, *BRIEFLY, *OURS)
        self.assertAlmostEqual(row["time_us"] / steady["time_us"], 1, places=4)
        self.assertGreater(row["timing"]["dropped_samples"], 0)
        self.assertEqual(row["timing"]["throttle_reasons"], 0x20)
        self.assertLess(row["timing"]["noise"], 1e-6)

    def test_a_slowdown_drops_every_sample_however_high_the_clock(self):
        for reasons, name in [
            (0x08, "hardware slowdown"),
            (0x24, "software thermal slowdown"),
            (0x40, "hardware thermal slowdown"),
            (0x80, "power brake"),
        ]:
            self.configure(mhz=950, clock_reasons=reasons)
            (row,) = self.rows("run", *TINY, *BRIEFLY, *OURS, "--max-time", "0.1", exits=3)
            self.assertEqual((row["status"], row["time_us"]), ("unchecked", None))
            self.assertIn(f"to 950 MHz; {name};", row["reason"])

    def test_a_power_cap_or_a_set_clock_drops_none_however_low_the_clock(self):
        for reasons in [0x04, 0x02, 0x10, 0]:
            self.configure(mhz=560, clock_reasons=reasons)
            (row,) = self.rows("run", *TINY, *BRIEFLY, *OURS)
            keys = ("samples", "dropped_samples", "clock_mhz", "throttle_reasons")
            self.assertEqual([row["timing"][key] for key in keys], [10, 0, 560, reasons])

    def test_without_nvml_the_clock_is_not_known(self):
        self.hide("libnvidia-ml.so.1")
        (row,) = self.rows("run", *TINY, *BRIEFLY, *OURS)
        self.assertEqual((row["timing"]["samples"], row["timing"]["clock_mhz"]), (10, None))

    def test_a_result_above_the_peak_is_an_error(self):
        self.configure(speed="prefill:100")
        (row,) = self.rows("run", *TINY, *BRIEFLY, *OURS, exits=1)
        self.assertIn("above the card's peak", row["reason"])
        self.assertIsNone(row["time_us"])

    def test_a_kernel_that_waits_for_the_device_does_not_hang_the_run(self):
        rows = self.by_kernel(*TINY, *BRIEFLY, *PLUGIN, "--kernel", "waits,prefill_mma", exits=1)
        self.assertEqual(rows["waits"]["fault"], "deadlock")
        self.assertEqual(rows["prefill_mma"]["status"], "pass")

    def test_long_work_may_overflow_the_drivers_queue(self):
        self.configure(queue_depth=16, speed="prefill:0.05")
        rows = self.by_kernel(*TINY, *BRIEFLY, *PLUGIN, "--kernel", "many,prefill_mma")
        self.assertAlmostEqual(rows["many"]["time_us"] / rows["prefill_mma"]["time_us"], 20, 3)


class TuneTest(GpuTest):
    OTHERS = "# a note\nAnother card\tmany\t64\td64_thrice\n"

    def setUp(self):
        super().setUp()
        self.table = self.write("winners.tsv", self.OTHERS + "Stand-in 8.0\tmany\t64\td64_old\n")

    def tune(self, *arguments, exits):
        return self.headroom("tune", *TINY, *BRIEFLY, "--out", self.table, *arguments, exits=exits)

    def test_the_fastest_right_variant_replaces_this_models_line(self):
        done = self.tune("causal=true,false", *PLUGIN, "--kernel", "many", exits=1)
        self.assertIn("many/d64_wrong", done.stdout)
        self.assertEqual(
            self.table.read_text(), self.OTHERS + "Stand-in 8.0\tmany\t64\td64_twice\n"
        )
        self.assertFalse(self.db.exists())

    def test_a_new_table_is_made(self):
        self.table.unlink()
        self.tune(*PLUGIN, "--kernel", "many/d64_thrice", exits=0)
        self.assertEqual(self.table.read_text(), "Stand-in 8.0\tmany\t64\td64_thrice\n")

    def test_without_a_winner_the_table_is_left_alone(self):
        before = self.table.read_text()
        self.assertIn("--config=tune", self.tune("--kernel", "cublas", exits=3).stderr)
        self.assertIn("with a GPU", self.tune(*PLUGIN, "--device", "sim:8.0", exits=3).stderr)
        self.tune(*PLUGIN, "--timing", "off", exits=2)
        self.tune(*PLUGIN, "--kernel", "many/d64_wrong", exits=1)
        self.assertEqual(self.table.read_text(), before)
