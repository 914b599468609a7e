load("//scripts/bazel:cc.bzl", "hr_python_test")

package(default_testonly = True)

hr_python_test(
    name = "released_test",
    data = [
        "baseline.jsonl",
        "export.csv",
        "export.jsonl",
        "runs.json",
        "schema1.sql",
    ],
)
