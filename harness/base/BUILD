load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//harness:users_of_base"])

hr_library(
    name = "base",
    srcs = glob(
        ["*.c"],
        exclude = [
            "*_test.c",
            "yaml_text.c",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["yaml_text.h"],
    ),
    deps = ["//scripts/bazel:json-c"],
)

# Apart, so that the runtime that `exec` loads into programs does not need libyaml.
hr_library(
    name = "yaml_text",
    srcs = ["yaml_text.c"],
    hdrs = ["yaml_text.h"],
    deps = [
        ":base",
        "//scripts/bazel:yaml",
    ],
)

hr_test(
    name = "text_test",
    deps = [":base"],
)

# The simulator's CUDA runtime takes it without the rest.
hr_library(
    name = "hash",
    hdrs = [
        "hash.h",
        "random.h",
    ],
)
