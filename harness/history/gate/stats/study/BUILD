load("//scripts/bazel:cc.bzl", "hr_binary", "hr_library", "hr_test")

package(
    default_testonly = True,
    default_visibility = ["//harness:users_of_history"],
)

hr_library(
    name = "trials",
    srcs = [
        "made_up.c",
        "recorded.c",
    ],
    hdrs = [
        "made_up.h",
        "recorded.h",
    ],
    deps = [
        "//harness/base",
        "//harness/history/gate",
        "//harness/history/gate/stats",
    ],
)

hr_binary(
    name = "made_up",
    srcs = ["made_up_main.c"],
    deps = [":trials"],
)

hr_binary(
    name = "recorded",
    srcs = ["recorded_main.c"],
    deps = [
        ":trials",
        "//harness/history/exchange",
        "//harness/history/store",
    ],
)

hr_test(
    name = "recorded_test",
    deps = [":trials"],
)
