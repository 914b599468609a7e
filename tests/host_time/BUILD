load("//scripts/bazel:cc.bzl", "hr_binary", "hr_python_test")

hr_binary(
    name = "headroom",
    testonly = True,
    srcs = ["ignore_verdicts.c"],
    linkopts = ["-Wl,--wrap=coverage_judge"],
    deps = [
        "//harness/cases/ops",
        "//harness/cli",
    ],
)

hr_binary(
    name = "libheadroom.so.1",
    testonly = True,
    srcs = ["ignore_verdicts.c"],
    linkopts = ["-Wl,--wrap=coverage_judge,-Bsymbolic"],
    linkshared = True,
    deps = [
        "//harness/cases/ops",
        "//harness/run/library:entry_points",
    ],
)

hr_python_test(
    name = "idle_test",
    data = [
        ":headroom",
        "//tests/standin:gpu",
    ],
)
