load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_cases"])

exports_files(["dimension.c"])

hr_library(
    name = "shard",
    srcs = [
        "dimension.c",
        "initializer.c",
    ],
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//kernels/api:op_definition",
    ],
)

hr_test(
    name = "shard_test",
    deps = [":shard"],
)
