load("//scripts/bazel:cc.bzl", "hr_python_test")

package(default_testonly = True)

hr_python_test(
    name = "op_definition_test",
    size = "large",
    data = [
        "copies.c",
        "lookup.c",
        "//examples:recurrence_plugin/plugin.c",
        "//examples:recurrence_plugin/recurrence.ptx",
        "//kernels/api:headers",
        "//kernels/api:op_definition_headers",
        "//tests/standin:gpu",
    ],
)
