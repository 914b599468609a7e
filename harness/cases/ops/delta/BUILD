load("//scripts/bazel:cc.bzl", "hr_library")

# These ops prove the public interface, so they depend on nothing else in the harness.
hr_library(
    name = "delta",
    srcs = glob(["*.c"]),
    hdrs = ["delta.h"],
    visibility = ["//harness/cases/ops:__pkg__"],
    deps = [
        "//kernels/api:op_definition",
        "//reference/delta",
    ],
)
