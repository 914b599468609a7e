load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:users_of_result"])

hr_library(
    name = "output",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/result",
        "//harness/sim",
    ],
)
