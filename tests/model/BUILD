load("//scripts/bazel:cc.bzl", "hr_python_test")

[hr_python_test(
    name = name,
    data = ["planning.py"],
) for name in [
    "cases_test",
    "fit_test",
    "layers_test",
    "unknown_test",
]]
