load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:internal"])

hr_library(
    name = "gate",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//harness/base:yaml_text",
        "//harness/exchange",
        "//harness/gate/stats",
        "//harness/result",
        "//harness/store",
    ],
)

alias(
    name = "study",
    testonly = True,
    actual = "//harness/gate/stats/study:made_up",
)
