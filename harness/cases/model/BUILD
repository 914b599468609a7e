load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:users_of_cases"])

hr_library(
    name = "model",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//harness/base",
        "//harness/cases/ops",
        "//harness/cases/shard",
        "//harness/cases/suite",
        "//harness/devices/backends",
    ],
)
