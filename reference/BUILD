load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = [
    ":__subpackages__",
    "//harness:internal",
])

hr_library(
    name = "element",
    srcs = ["element.c"],
    hdrs = [
        "dtype.h",
        "element.h",
    ],
    copts = [
        "-fopenmp-simd",
        "-fno-trapping-math",
    ],
    linkopts = ["-lm"],
    deps = ["//kernels/api"],
)

hr_test(
    name = "element_test",
    deps = [":element"],
)

hr_library(
    name = "attention",
    srcs = [
        "attention.c",
        "attention_batch.c",
        "attention_tolerance.c",
        "packed_cache.c",
    ],
    hdrs = [
        "attention.h",
        "attention_batch.h",
        "attention_tolerance.h",
        "packed_cache.h",
    ],
    copts = ["-fopenmp-simd"],
    deps = [
        ":element",
        "//scripts/bazel:openblas",
    ],
)

hr_test(
    name = "attention_test",
    deps = [":attention"],
)

hr_library(
    name = "ssm",
    srcs = [
        "ssm.c",
        "ssm_head.c",
        "ssm_tolerance.c",
        "ssm_unrolled.c",
    ],
    hdrs = [
        "ssm.h",
        "ssm_head.h",
        "ssm_tolerance.h",
        "ssm_unrolled.h",
    ],
    copts = ["-fopenmp-simd"],
    deps = [
        ":element",
        "//scripts/bazel:openblas",
    ],
)
