load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_run"])

hr_library(
    name = "bits",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/cases/ops",
        "//harness/cases/suite",
        "//harness/cases/tensor",
        "//harness/devices/backends",
        "//harness/run",
    ],
)

hr_test(
    name = "instruction_test",
    data = ["@cuda//:bin/ptxas"],
    env = {"PTXAS": "$(rootpath @cuda//:bin/ptxas)"},
    deps = [":bits"],
)

hr_test(
    name = "seeded_test",
    deps = [":bits"],
)

hr_test(
    name = "difference_test",
    deps = [":bits"],
)

hr_test(
    name = "model_test",
    deps = [":bits"],
)
