load("//scripts/bazel:cc.bzl", "hr_python_test")

hr_python_test(
    name = "toolkit_test",
    data = [
        "//:.bazelversion",
        "//:scripts/bazelw",
        "//:scripts/setup",
        "//:scripts/tools.sh",
    ],
)
