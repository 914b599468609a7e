load("//scripts/bazel:cc.bzl", "hr_python_test")

package(default_testonly = True)

hr_python_test(
    name = "outputs_test",
    data = ["//tests/plugins:faulty.so"],
)

hr_python_test(
    name = "resume_test",
    data = ["//tests/standin:gpu"],
)
