load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

package(default_visibility = ["//harness:internal"])

hr_embed_text(
    name = "qualify_profiles",
    srcs = ["//profiles"],
)

hr_library(
    name = "qualify",
    srcs = glob(
        ["**/*.c"],
        exclude = ["*_test.c"],
    ) + [":qualify_profiles"],
    hdrs = glob(["**/*.h"]),
    deps = [
        "//harness/base",
        "//harness/device",
        "//harness/gate",
        "//harness/report",
        "//harness/result",
        "//harness/run",
        "//harness/store",
        "//harness/timing",
        "//kernels/qualify:params",
        "//kernels/qualify:qualify_images",
        "//reference:element",
        "//reference/cublas:blas",
        "//scripts/bazel:openblas",
    ],
)

hr_test(
    name = "rules_test",
    deps = [":qualify"],
)
