load("//scripts/bazel:cc.bzl", "hr_binary", "hr_python_test")

package(default_testonly = True)

hr_binary(
    name = "chain.so",
    srcs = ["chain.c"],
    linkshared = True,
    deps = ["//kernels/api"],
)

hr_python_test(
    name = "builder_test",
    data = [
        "chain.so",
        "//tests/standin:gpu",
    ],
)
