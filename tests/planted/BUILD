load("//scripts/bazel:cc.bzl", "hr_python_test")
load(":bugs.bzl", "BUGS", "CONTROLS", "UNSWIZZLED")
load(":delta_bugs.bzl", "DELTA_BUGS", "DELTA_CONTROLS")
load(":hopper_prefill_bugs.bzl", "HOPPER_PREFILL_BUGS", "HOPPER_PREFILL_CONTROLS")
load(":paged_mma_bugs.bzl", "PAGED_MMA_BUGS", "PAGED_MMA_CONTROLS")
load(":plant.bzl", "mutant_plugin")
load(":prefill_backward_bugs.bzl", "PREFILL_BACKWARD_BUGS", "PREFILL_BACKWARD_CONTROLS")
load(":sparse_mla_bugs.bzl", "SPARSE_MLA_BUGS", "SPARSE_MLA_CONTROLS")
load(":ssd_backward_bugs.bzl", "SSD_BACKWARD_BUGS", "SSD_BACKWARD_CONTROLS")
load(":tcgen05_bugs.bzl", "TCGEN05_BUGS")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

mutant_plugin(
    name = "planted",
    mutants = BUGS | CONTROLS | PREFILL_BACKWARD_BUGS | PREFILL_BACKWARD_CONTROLS |
              DELTA_BUGS | DELTA_CONTROLS | HOPPER_PREFILL_BUGS | TCGEN05_BUGS |
              SSD_BACKWARD_BUGS | SSD_BACKWARD_CONTROLS | SPARSE_MLA_BUGS | SPARSE_MLA_CONTROLS |
              PAGED_MMA_BUGS | PAGED_MMA_CONTROLS | HOPPER_PREFILL_CONTROLS,
)

mutant_plugin(
    name = "unswizzled",
    mutants = UNSWIZZLED,
)

hr_python_test(
    name = "planted_test",
    data = [
        "planted.so",
        "planted.txt",
        "unswizzled.so",
        "//suites",
    ],
    tags = ["no-asan"],
)
