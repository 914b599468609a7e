load("//scripts/bazel:cc.bzl", "hr_python_test")

hr_python_test(
    name = "bits_test",
    data = ["//tests/standin:gpu"],
)
