load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:users_of_cases"])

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
