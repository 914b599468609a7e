load("//scripts/bazel:cc.bzl", "hr_library")

hr_library(
    name = "exchange",
    srcs = glob([
        "*.c",
        "*.h",
        "tools/*",
    ]),
    hdrs = [
        "export.h",
        "import.h",
        "merge.h",
        "shards.h",
    ],
    visibility = ["//harness:internal"],
    deps = [
        "//harness/base",
        "//harness/result",
        "//harness/store",
        "//scripts/bazel:csv",
    ],
)
