load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

package(default_visibility = ["//harness:users_of_cases"])

hr_embed_text(
    name = "shipped_suites",
    srcs = ["//suites"],
)

hr_library(
    name = "suite",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ) + [":shipped_suites"],
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/base:yaml_text",
        "//harness/cases/ops",
        "//harness/devices/backends",
    ],
)
