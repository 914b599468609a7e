load("//scripts/bazel:cc.bzl", "hr_library")

hr_library(
    name = "cli",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    visibility = ["//harness:users_of_cli"],
    deps = [
        "//harness/base",
        "//harness/cases/ops",
        "//harness/cases/suite",
        "//harness/devices/backends",
        "//harness/devices/cuda/exec",
        "//harness/history/exchange",
        "//harness/history/gate",
        "//harness/history/report",
        "//harness/history/store",
        "//harness/qualify",
        "//harness/result",
        "//harness/result/output",
        "//harness/run",
        "//harness/run/bits",
        "//harness/run/launch",
        "//harness/run/ratios",
        "//harness/run/tune",
        "//scripts/bazel:popt",
    ],
)
