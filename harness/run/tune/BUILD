load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_run"])

hr_library(
    name = "tune",
    srcs = ["winners.c"],
    hdrs = ["winners.h"],
    deps = [
        "//harness/base",
        "//harness/result",
    ],
)

hr_test(
    name = "winners_test",
    deps = [":tune"],
)
