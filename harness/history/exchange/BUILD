load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

hr_library(
    name = "exchange",
    srcs = glob(
        [
            "*.c",
            "*.h",
            "tools/*",
        ],
        exclude = ["*_test.c"],
    ),
    hdrs = [
        "export.h",
        "import.h",
        "merge.h",
        "shards.h",
    ],
    visibility = ["//harness:users_of_history"],
    deps = [
        "//harness/base",
        "//harness/history/store",
        "//harness/result",
        "//scripts/bazel:csv",
    ],
)

hr_test(
    name = "fields_test",
    deps = [":exchange"],
)
