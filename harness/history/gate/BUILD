load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:users_of_history"])

hr_library(
    name = "gate",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//harness/base",
        "//harness/base:yaml_text",
        "//harness/history/exchange",
        "//harness/history/gate/stats",
        "//harness/history/store",
        "//harness/result",
    ],
)
