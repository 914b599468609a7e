load("//scripts/bazel:cc.bzl", "hr_fuzzer")

hr_fuzzer(
    name = "import_fuzz",
    deps = [
        "//harness/history/exchange",
        "//harness/history/gate",
    ],
)

hr_fuzzer(
    name = "json_fuzz",
    deps = [
        "//harness/cases/model",
        "//harness/run/launch",
    ],
)

hr_fuzzer(
    name = "safetensors_fuzz",
    deps = ["//harness/cases/ops"],
)

hr_fuzzer(
    name = "suite_fuzz",
    deps = ["//harness/cases/suite"],
)
