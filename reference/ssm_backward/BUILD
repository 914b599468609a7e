load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:internal"])

hr_library(
    name = "ssm_backward",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-fopenmp-simd"],
    deps = [
        "//reference:element",
        "//reference:ssm",
        "//scripts/bazel:openblas",
    ],
)
