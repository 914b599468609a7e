"""Unwritten indexes, padding and host memory, both optimized and with -G."""

import re

from tests.findings.case import DEVICE, HERE, FindingsTest

BUILDS = ("optimized", "debug")
VALID, THREADS = 37, 64
SILENT, HAZARD, FAULT = "silent", "hazard", "fault"


class UnwrittenTest(FindingsTest):
    def check(self, verdicts, program, *words, builds=BUILDS):
        for build in builds:
            with self.subTest(build=build, words=words):
                command = "exec", *DEVICE, "--", HERE / f"{program}_{build}", *map(str, words)
                errors = self.headroom(*command, exits=int(FAULT in verdicts)).stderr
                if "fault: uninitialized: " in errors:
                    verdict = FAULT
                else:
                    verdict = HAZARD if re.search("(?m)^hazard: ", errors) else SILENT
                self.assertIn(verdict, verdicts, errors)

    def test_a_dropped_load_is_a_fault_only_if_it_can_leave_its_table(self):
        kernels = re.findall(r"(?m)^  KERNEL\((\w+)", (HERE / "indexes.cu").read_text())
        self.assertIn("guarded", kernels)
        for kernel in kernels:
            if kernel.endswith("_wrong"):
                self.check([FAULT], "indexes", kernel, VALID)
            elif kernel.startswith("cancelled"):
                self.check([SILENT], "indexes", kernel, THREADS)
            else:
                self.check([SILENT, HAZARD], "indexes", kernel, VALID)
                self.check([FAULT], "indexes", kernel, VALID + 1)

    def test_padding_is_silent(self):
        for record in ("double_int", "char_double", "long_short", "int_char", "spare_bits"):
            for memory in ("shared", "own", "global"):
                self.check([SILENT], "gaps", record, memory)

    def test_a_hole_that_no_member_calls_for_is_a_hazard(self):
        for record in "row float4 int4 int4_zeros uchar4 middle_field short_name".split():
            self.check([HAZARD], "gaps", record, "shared")
            self.check([HAZARD], "gaps", record, "global")
            # When it optimizes, nvcc leaves such a store out.
            self.check([HAZARD], "gaps", record, "own", builds=["debug"])

    def test_the_fourth_part_of_a_vector_is_followed(self):
        for use, verdict in (("three", SILENT), ("download", HAZARD), ("all", FAULT)):
            self.check([verdict], "gaps", "scaled", use)

    def test_kernels_see_what_the_host_has_not_written(self):
        for memory in ("managed", "pinned"):
            for written, verdict in ((32, SILENT), (31, FAULT), (0, FAULT)):
                self.check([verdict], "gaps", "doubled", memory, written)
            self.check([FAULT], "gaps", "counted", memory)
            self.check([SILENT], "gaps", "counted", memory, "cleared")
            self.check([SILENT], "gaps", "every_byte", memory)

    def test_the_host_may_leave_parts_of_its_records_unused(self):
        for memory in ("managed", "pinned"):
            self.check([SILENT], "gaps", "moved_padding", memory)
            self.check([SILENT], "gaps", "scaled_on_host", memory)
            # A debug build copies characters one by one, and those count as written.
            self.check([HAZARD], "gaps", "moved_names", memory, 32, builds=["optimized"])
            self.check([FAULT], "gaps", "moved_names", memory, 0, builds=["optimized"])
