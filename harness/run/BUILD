load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

package(default_visibility = ["//harness:users_of_run"])

hr_embed_text(
    name = "version_line",
    srcs = ["//:VERSION"],
)

hr_library(
    name = "run",
    srcs = glob(
        ["**/*.c"],
        exclude = ["*_test.c"],
    ) + [":version_line"],
    hdrs = glob(["**/*.h"]),
    deps = [
        "//harness/base",
        "//harness/cases/model",
        "//harness/cases/ops",
        "//harness/cases/suite",
        "//harness/cases/tensor",
        "//harness/devices/backends",
        "//harness/devices/cuda/exec",
        "//harness/devices/timing",
        "//harness/history/store",
        "//harness/result",
        "//harness/result/output",
        "//harness/run/library:header",
        "//kernels",
        "//kernels/common:images",
        "//kernels/common:launch_plan",
        "//kernels/common:limits",
        "//reference/cublas",
    ],
)

hr_test(
    name = "judging_test",
    deps = [":run"],
)

hr_test(
    name = "resources_test",
    deps = [":run"],
)
