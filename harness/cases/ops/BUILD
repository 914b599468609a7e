load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_cases"])

hr_library(
    name = "ops",
    srcs = glob(
        ["**/*.c"],
        exclude = ["**/*_test.c"],
    ),
    hdrs = glob(["**/*.h"]),
    copts = ["-fopenmp-simd"],
    deps = [
        "//harness/base",
        "//harness/cases/ops/delta",
        "//harness/cases/shard",
        "//harness/cases/tensor",
        "//reference:attention",
        "//reference:ssm",
        "//reference/ssm_backward",
        "//reference/attention_backward",
    ],
)

hr_test(
    name = "ssm_judge_test",
    srcs = ["ssm/judge_test.c"],
    deps = [":ops"],
)

hr_test(
    name = "ssm_backward_test",
    srcs = ["ssm_backward/judge_test.c"],
    deps = [":ops"],
)

hr_test(
    name = "op_table_test",
    deps = [":ops"],
)
