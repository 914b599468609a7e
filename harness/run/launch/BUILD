load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:users_of_run"])

hr_library(
    name = "launch",
    srcs = glob(
        ["*.c"],
        exclude = ["*_fuzz.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/cases/tensor",
        "//harness/devices/backends",
        "//harness/run",
    ],
)
