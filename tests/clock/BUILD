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

hr_python_test(
    name = "hangs_test",
    data = [
        ":stopped",
        "//tests/plugins:faulty.so",
    ],
)
