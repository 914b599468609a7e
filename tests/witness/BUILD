load("//scripts/bazel:cc.bzl", "hr_binary", "hr_python_test")

package(default_testonly = True)

hr_binary(
    name = "plugin.so",
    srcs = ["plugin.c"],
    linkshared = True,
    deps = ["//kernels/prefill"],
)

hr_python_test(
    name = "witness_test",
    size = "large",
    data = [
        ":plugin.so",
        "//examples:rmsnorm_plugin/plugin.c",
        "//examples:rmsnorm_plugin/rmsnorm.ptx",
        "//kernels/api:headers",
        "//tests/standin:gpu",
    ],
)
