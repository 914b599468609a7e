load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:internal"])

hr_library(
    name = "base",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = ["//scripts/bazel:json-c"],
)

hr_test(
    name = "text_test",
    deps = [":base"],
)

# The simulator's CUDA runtime takes it without the rest.
hr_library(
    name = "hash",
    hdrs = [
        "hash.h",
        "random.h",
    ],
)
