load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

hr_embed_text(
    name = "version_line",
    srcs = ["//:VERSION"],
)

hr_library(
    name = "cli",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + [":version_line"],
    visibility = ["//harness:internal"],
    deps = [
        "//harness/base",
        "//harness/bits",
        "//harness/device",
        "//harness/exchange",
        "//harness/devices/cuda/exec",
        "//harness/gate",
        "//harness/launch",
        "//harness/ops",
        "//harness/output",
        "//harness/qualify",
        "//harness/ratios",
        "//harness/report",
        "//harness/result",
        "//harness/run",
        "//harness/store",
        "//harness/suite",
        "//harness/tune",
        "//scripts/bazel:popt",
    ],
)
