load("//scripts/bazel:cc.bzl", "hr_binary", "hr_python_test")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

hr_binary(
    name = "stopped_clock.so",
    srcs = ["stopped_clock.c"],
    linkshared = True,
)

filegroup(
    name = "stopped",
    srcs = [
        "stopped.py",
        ":stopped_clock.so",
    ],
)

hr_binary(
    name = "slow_start.so",
    srcs = ["slow_start.c"],
    linkshared = True,
    deps = ["//kernels/api"],
)

hr_python_test(
    name = "hangs_test",
    data = [
        ":slow_start.so",
        ":stopped",
        "//tests/plugins:faulty.so",
    ],
)
