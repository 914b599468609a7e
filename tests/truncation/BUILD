load("//scripts/bazel:cc.bzl", "hr_python_test")

hr_python_test(
    name = "truncation_test",
    tags = ["no-asan"],
)
