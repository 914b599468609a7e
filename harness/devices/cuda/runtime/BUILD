load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness/devices/cuda/exec:__subpackages__"])

hr_library(
    name = "runtime",
    srcs = glob(["*.c"]),
    hdrs = ["runtime.h"],
    deps = [
        "//harness/devices/cuda/driver",
        "@cuda//:headers",
    ],
    alwayslink = True,
)
