"""headroom exec, on programs that nvcc built."""

import shutil
import subprocess

from tests.cli import HEADROOM, ROOT, CliTest

PROGRAMS = ROOT / "tests/exec"


class ExecTest(CliTest):
    def execute(self, program, *arguments, device="sim:8.6", exits=0):
        done = self.headroom(
            "exec", "--device", device, "--", PROGRAMS / program, *arguments, exits=None
        )
        self.assertEqual(done.returncode, exits, done.stdout + done.stderr)
        return done

    def test_the_calls_behave_as_on_a_card(self):
        for name in (
            *("shared_memory_limits", "launch_limits", "occupancy", "cooperative"),
            *("copies", "pitched", "host_visible", "symbols"),
            *("stream_order", "stream_ordered_memory", "created_pool", "callbacks", "host_threads"),
            *("captured_graph", "capture_refusals", "capture_modes", "capture_into_a_graph"),
            *("graph_nodes", "graph_structure", "graph_updates", "graph_memory"),
            "conditional_nodes",
        ):
            with self.subTest(name):
                self.assertEqual(self.execute("scenarios", name).stdout, "reached the end\n")

    def test_each_device_of_a_list_has_its_own_properties(self):
        done = self.execute("scenarios", "describe", device="sim:7.5,sim:9.0")
        self.assertEqual(
            done.stdout.splitlines()[::2],
            [
                "1 x simulated 7.5: 7.5, 40 multiprocessors, 65536 bytes",
                "1 x simulated 9.0: 9.0, 132 multiprocessors, 232448 bytes",
            ],
        )

    def test_device_printf(self):
        done = self.execute("scenarios", "prints")
        expected = "launched\nblock 0: 1.50 text\nblock 1: 1.50 text\nreached the end\n"
        self.assertEqual((done.stdout, done.stderr), (expected, ""))

    def test_event_times_are_no_measurements(self):
        done = self.execute("scenarios", "event_times")
        self.assertIn("0.000000 ms", done.stdout)
        self.assertIn("not measured", done.stderr)

    def test_a_fault_is_reported_whatever_the_program_does(self):
        for name, report in {
            "overrun": r"out-of-bounds: .*cudaMalloc #1",
            "managed_overrun": r"out-of-bounds: .*cudaMallocManaged #1",
            "host_pointer": r"out-of-bounds: .*in no allocation",
            "use_after_free": r"out-of-bounds: .*freed",
            "misaligned": "misaligned: ",
            "uninitialized": "uninitialized: .*copy_word",
            "unwritten_tail": "uninitialized: .*reaches the host.*copy_short_tile",
            "race": "race: .*reverse",
            "refused_launch": r"launch-limit: .*needs 204800 .*49152",
            "error_of_another_thread": ".*never read",
            "replaced_error": ".*never read",
            "assertion": r"crash: .*faults.cu:\d+.*Assertion `value > 0` failed",
            "sticky": "out-of-bounds: ",
        }.items():
            with self.subTest(name):
                done = self.execute("scenarios", name, exits=1)
                self.assertEqual(done.stdout, "reached the end\n")
                self.assertRegex(done.stderr, "(?s)headroom: fault: " + report)
                self.assertEqual(done.stderr.count("headroom: fault: "), 1)
        self.execute("scenarios", "polls_for_ever", exits=1)

    def test_a_fault_below_a_script_that_hides_it(self):
        script = '"$0" overrun 2>/dev/null; true'
        done = self.execute("/bin/sh", "-c", script, PROGRAMS / "scenarios", exits=1)
        self.assertIn("fault: out-of-bounds", done.stderr)

    def test_a_child_that_outlives_the_program_gives_no_verdict(self):
        self.write("linger", "")
        done = self.execute("scenarios", "lingering_child", exits=3)
        self.assertIn("still uses the device", done.stderr)

    def test_the_programs_own_end(self):
        self.assertEqual(self.execute("/bin/sh", "-c", "exit 7", exits=7).stderr, "")
        self.assertIn("signal 9", self.execute("/bin/sh", "-c", "kill -9 $$", exits=137).stderr)

    def test_what_cannot_be_checked_says_why(self):
        for command, message in {
            "scenarios missing_call": "cudaIpcGetMemHandle is not simulated",
            "scenarios unknown_instruction": r"tex\.1d",
            "scenarios abrupt_end": "kernels still queued",
            "small_cublas": "cuBLAS",
            "small_static": "static CUDA runtime .* -cudart shared",
            "small_no_ptx": "no PTX .* only sm_80.* -arch=sm_86",
        }.items():
            with self.subTest(command):
                done = self.execute(*command.split(), exits=3)
                self.assertEqual(done.stdout, "")
                self.assertRegex(done.stderr, message)

    def test_tensor_maps_and_clusters(self):
        self.execute("hopper", device="sim:9.0")
        done = self.execute("hopper", "one plain launch", exits=1)
        self.assertRegex(done.stderr, "unsupported-arch: .* no code for .* 8.6, only .*compute_90a")

    def test_a_copied_binary_wins_over_an_rpath(self):
        """The program also has LZ4, per-thread streams, eager binding and flushed subnormals."""
        for source in (HEADROOM, PROGRAMS / "small_odd"):
            shutil.copy(source, self.folder)
        self.write("libcudart.so.13", "not a library")
        command = "./headroom exec --device sim:7.5 -- ./small_odd".split()
        self.assertEqual(subprocess.run(command, cwd=self.folder, check=False).returncode, 0)

    def test_bad_usage(self):
        self.assertIn("No such file", self.execute("absent", exits=2).stderr)
        self.assertIn("sim:8.6", self.execute("scenarios", device="gpu:0", exits=2).stderr)
        self.assertIn("sim:8.6", self.headroom("exec", "--", "true", exits=2).stderr)
        self.assertIn("8.6", self.execute("scenarios", device="sim:8.5", exits=2).stderr)

    def test_old_code_cannot_wait_for_the_launch_ahead(self):
        self.assertEqual(self.execute("scenarios", "dependent_launch_of_old_code").stderr, "")
        done = self.execute("scenarios", "dependent_launch_of_old_code", device="sim:9.0")
        self.assertRegex(done.stderr, "hazard: .*append_digit.* compile it for this one")
