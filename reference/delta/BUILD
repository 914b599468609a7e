load("//scripts/bazel:cc.bzl", "hr_library")

hr_library(
    name = "delta",
    srcs = [
        "recurrence.c",
        "scan_tolerance.c",
        "step_tolerance.c",
    ],
    hdrs = [
        "recurrence.h",
        "tolerance.h",
    ],
    copts = ["-fopenmp-simd"],
    visibility = ["//harness:internal"],
    deps = ["//reference:element"],
)
