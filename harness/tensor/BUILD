load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:internal"])

hr_library(
    name = "tensor",
    srcs = [
        "notes.c",
        "safetensors.c",
        "view.c",
    ],
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base",
        "//reference:element",
    ],
)
