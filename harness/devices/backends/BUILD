load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_devices"])

hr_library(
    name = "backends",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/result",
        "//harness/sim",
        "//kernels/api",
        "//kernels/common:images",
        "//kernels/common:launch_plan",
        "//kernels/common:limits",
        "//reference/cublas:blas",
        "//reference/cublas:dynamic_library",
        "@cuda//:headers",
        "@cuda//:nvml_header",
    ],
)
