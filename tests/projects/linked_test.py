"""headroom exec, on programs whose device code was compiled separately."""

from tests.cli import ROOT, CliTest


class LinkedTest(CliTest):
    def execute(self, program, task, device="sim:8.6", exits=0):
        path = ROOT / "tests/projects" / program
        return self.headroom("exec", "--device", device, "--", path, task, exits=exits).stderr

    def test_units_share_functions_and_variables(self):
        for task in ("linked", "alone"):
            self.assertNotIn("hazard", self.execute("linked", task, device="sim:8.0,sim:9.0"))

    def test_a_fault_names_the_line_in_its_own_unit(self):
        self.assertRegex(self.execute("linked", "overrun", exits=1), r"bounds: .*shapes.cu:\d+")

    def test_the_limits_of_the_heap_and_the_stack(self):
        report = self.execute("linked", "limits")
        self.assertIn("only kernels may use", report)
        self.assertNotIn("hazard", report)

    def test_the_driver_links_too(self):
        self.execute("jit", ROOT / "tests/projects/shapes.o")

    def test_a_deleted_object(self):
        self.assertRegex(self.execute("linked", "deleted", exits=1), "main.cu.*freed")

    def test_a_launch_from_device_code_gives_no_verdict(self):
        self.assertIn("from device code", self.execute("linked", "nested", exits=3))

    def test_a_unit_with_no_ptx_matters_only_if_it_is_reached(self):
        self.execute("partly_cubin", "alone")
        for task in ("overrun", "linked"):
            report = self.execute("partly_cubin", task, exits=3)
            self.assertRegex(report, "shapes.cu has no PTX .* only sm_80")
            self.assertIn("NVCC_APPEND_FLAGS='-gencode arch=compute_80,code=compute_80'", report)

    def test_code_for_a_later_card_is_refused(self):
        report = self.execute("linked", "overrun", device="sim:7.5", exits=1)
        self.assertIn("no code for compute capability 7.5", report)
