load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

hr_library(
    name = "attention_backward",
    srcs = [
        "block.c",
        "block.h",
        "gradients.c",
        "tolerance.c",
    ],
    hdrs = [
        "gradients.h",
        "pair.h",
        "tolerance.h",
    ],
    copts = ["-fopenmp-simd"],
    visibility = ["//harness:internal"],
    deps = [
        "//reference:attention",
        "//reference:element",
    ],
)

hr_test(
    name = "gradients_test",
    deps = [":attention_backward"],
)
