load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

package(default_visibility = ["//harness:users_of_qualify"])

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
        "//harness/devices/backends",
        "//harness/devices/timing",
        "//harness/history/gate",
        "//harness/history/report",
        "//harness/history/store",
        "//harness/result",
        "//harness/run",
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
