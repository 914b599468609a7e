"""Each case of stream_races.cu passes in its right form, and is reported in its wrong one."""

from tests.cli import ROOT, CliTest

EXEC = ("exec", "--device", "sim:9.0")
PROGRAM = ROOT / "tests/exec/stream_races"
KERNELS = r"kernel copy, .*its read .* the write by kernel store"


class StreamRacesTest(CliTest):
    def check(self, reports, exits=1, verdict="fault: race"):
        command = (*EXEC, "--", PROGRAM)
        for name, report in reports.items():
            with self.subTest(name):
                self.assertEqual(self.headroom(*command, name, "right").stderr, "")
                done = self.headroom(*command, name, "wrong", exits=exits)
                self.assertRegex(done.stderr, f"{verdict}: .*{report}")

    def test_the_report_names_both_lines_and_streams(self):
        report = (
            r"kernel copy, .*stream_races.cu:\d+.* on stream #2, its read of global 'cudaMalloc #1'"
            r".* the write by kernel store, .*scenario.cuh:\d+.* on stream #1"
        )
        self.check({"event": report})

    def test_each_way_to_order_work(self):
        names = "third_stream host_wait query free legacy_stream blocking_copy per_thread_streams"
        self.check(dict.fromkeys([*names.split(), "destroyed_stream", "pause"], KERNELS))

    def test_work_that_ran_during_a_pause_is_not_ordered_by_it(self):
        self.check({"pause_before_any_stream": KERNELS})
        self.check({"pause_after_download": "host polled memory"}, exits=3, verdict="unchecked")
        self.check({"host_function": "only a host function"}, exits=0, verdict="hazard")

    def test_an_upload_from_pageable_memory_may_outlast_its_call(self):
        reports = {
            "pageable_upload": "kernel copy: on stream #2, .* cudaMemcpy may still be writing",
            "pageable_upload_and_event": "cudaMemcpyAsync is given memory",
            "pinned_upload": "pageable memory",
        }
        self.check(reports, exits=0, verdict="hazard")
        done = self.headroom(*EXEC, "--pedantic", "--", PROGRAM, "pageable_upload", "no", exits=1)
        self.assertIn("fault: race: kernel copy", done.stderr)

    def test_only_bytes_that_conflict_count(self):
        self.check(
            {
                "interleaved_bytes": "at offset 2046 ",
                "same_value": "its write .* the write",
                "atomics": "count_in_block.* the atomic write by kernel count",
                "columns": "cudaMemcpy2DAsync: .* offset 99 .* by cudaMemset2DAsync",
            }
        )

    def test_each_kind_of_memory(self):
        self.check(
            {
                "reader_runs_first": "kernel store, .* the read by kernel copy",
                "pinned_memory": "cudaHostAlloc #3.* offset 8188 ",
                "download": "the read by cudaMemcpy, on the legacy stream",
                "constant": "cudaMemcpyToSymbolAsync: .*factor.* kernel read_factor",
                "pointer_in_memory": "store_through_pointer",
            }
        )

    def test_allocation_and_freeing(self):
        self.check(
            {
                "early_use": "the allocation by cudaMallocAsync",
                "plain_free": "kernel store, .* by cudaFree, on the host",
                "early_free": "its free .* the read by kernel copy",
                "free_runs_first": "its read .* the free by cudaFreeAsync",
            }
        )

    def test_dependent_launches(self):
        names = ("dependent", "captured_dependent", "early_event", "captured_early_event")
        report = "kernel secondary, .* before griddepcontrol.wait.* kernel primary, PTX line"
        self.check(dict.fromkeys(names, report))

    def test_graphs(self):
        self.check(
            {
                "captured_branches": KERNELS,
                "missing_edge": "append_digit, .* on a branch of a graph",
                "condition": "clear_condition, .* the read by a conditional node",
                "free_node": "cudaGraphAddMemFreeNode: .* kernel store",
            }
        )

    def test_what_cannot_be_decided_gives_no_verdict(self):
        reports = {"lock": "cannot follow flags", "hidden_pointer": "did not foresee"}
        self.check(reports, exits=3, verdict="unchecked")

    def test_either_side_may_be_suppressed(self):
        for place in ("copy@stream_races.cu:1-999", "store@scenario.cuh:1-999"):
            done = self.headroom(
                *EXEC, "--suppress", "race:" + place, "--", PROGRAM, "event", "wrong"
            )
            self.assertIn("suppressed", done.stderr)
