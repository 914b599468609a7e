load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_history"])

hr_library(
    name = "stats",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ),
    hdrs = glob(["*.h"]),
    deps = ["//harness/base"],
)

hr_test(
    name = "slowdown_test",
    deps = ["//harness/history/gate/stats/study:trials"],
)

hr_test(
    name = "patterns_test",
    deps = ["//harness/history/gate/stats/study:trials"],
)
