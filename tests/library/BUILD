load("//scripts/bazel:cc.bzl", "hr_binary", "hr_library", "hr_python_test")

package(default_testonly = True)

hr_binary(
    name = "check",
    srcs = ["//examples:library/check.c"],
    deps = ["//harness:library"],
)

hr_library(
    name = "rmsnorm_code",
    srcs = ["//examples:rmsnorm_plugin/plugin.c"],
    additional_compiler_inputs = ["//examples:rmsnorm_plugin/rmsnorm.ptx"],
    copts = ["-Wa,-Iexamples/rmsnorm_plugin"],
    deps = ["//kernels/api:headroom"],
    alwayslink = True,
)

hr_binary(
    name = "rmsnorm.so",
    linkshared = True,
    deps = [":rmsnorm_code"],
)

hr_python_test(
    name = "example_test",
    data = ["check"],
)

hr_python_test(
    name = "library_test",
    data = [
        "rmsnorm.so",
        "//harness:libheadroom.so",
        "//tests/exec:example.so",
        "//tests/plugins:faulty.so",
    ],
    tags = ["no-asan"],  # Python loads the library
)
