load("//scripts/bazel:cc.bzl", "hr_python_test", "hr_test")

package(default_testonly = True)

hr_test(
    name = "tolerance_test",
    srcs = [
        "emulation.c",
        "emulation.h",
        "tolerance_test.c",
    ],
    deps = ["//harness/cases/ops"],
)

hr_python_test(
    name = "backward_test",
    data = ["//tests/standin:gpu"],
)
