load("//scripts/bazel:cc.bzl", "hr_binary", "hr_library", "hr_test")

package(default_visibility = ["//harness:internal"])

hr_library(
    name = "gate",
    srcs = glob(
        ["*.c"],
        exclude = [
            "*_test.c",
            "study*",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["study*"],
    ),
    deps = [
        "//harness/base",
        "//harness/base:yaml_text",
        "//harness/exchange",
        "//harness/result",
        "//harness/store",
    ],
)

hr_library(
    name = "trials",
    testonly = True,
    srcs = ["study.c"],
    hdrs = ["study.h"],
    deps = [":gate"],
)

hr_binary(
    name = "study",
    testonly = True,
    srcs = ["study_main.c"],
    deps = [":trials"],
)

hr_test(
    name = "slowdown_test",
    deps = [":trials"],
)
