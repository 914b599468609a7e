load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_result"])

# The simulator's CUDA runtime takes it without the rest.
hr_library(
    name = "footprint",
    hdrs = ["footprint.h"],
)

hr_library(
    name = "result",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/sim:header",
    ],
)
