load("//scripts/bazel:cc.bzl", "hr_library")

# Kept apart, so that a change to them rebuilds no CUDA code.
OP_DEFINITION = [
    "hr_op_definition.h",
    "hr_tensor_spec.h",
]

hr_library(
    name = "op_definition",
    hdrs = OP_DEFINITION,
    visibility = ["//visibility:public"],
    deps = [":api"],
)

filegroup(
    name = "op_definition_headers",
    srcs = OP_DEFINITION,
    visibility = ["//visibility:public"],
)

hr_library(
    name = "api",
    hdrs = glob(
        ["*.h"],
        exclude = OP_DEFINITION,
    ),
    visibility = ["//visibility:public"],
)

filegroup(
    name = "headers",
    srcs = glob(
        ["*.h"],
        exclude = OP_DEFINITION,
    ),
    visibility = ["//visibility:public"],
)

# The same headers as they are installed: <headroom/hr_kernel.h>.
hr_library(
    name = "headroom",
    hdrs = glob(["*.h"]),
    include_prefix = "headroom",
    strip_include_prefix = ".",
    visibility = ["//visibility:public"],
)
