load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

# For the tests that plant bugs in them.
exports_files(glob(["*.cuh"]))

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + [
        "params.h",
        "//kernels/common:device_headers",
        "//kernels/decode:dependent_launch.cuh",
    ],
)

hr_library(
    name = "plan",
    srcs = ["plan.c"],
    hdrs = [
        "params.h",
        "plan.h",
    ],
    deps = [
        "//kernels/common:shapes",
        "//kernels/decode:merge",
    ],
)
