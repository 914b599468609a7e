load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

package(default_visibility = ["//harness:users_of_run"])

hr_embed_text(
    name = "shipped_targets",
    srcs = ["//scripts/bundled:targets.tsv"],
)

hr_library(
    name = "ratios",
    srcs = glob(["*.c"]) + [":shipped_targets"],
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/cases/ops",
        "//harness/cases/suite",
        "//harness/devices/backends",
        "//harness/history/store",
        "//harness/run",
    ],
)
