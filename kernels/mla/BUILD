load("//kernels/common:shapes.bzl", "attention_shapes", "shape")
load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

# For the tests that plant bugs in them.
exports_files(glob([
    "*.cu*",
    "params.h",
]))

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + [
        "params.h",
        "//kernels/decode:device_headers",
    ],
)

attention_shapes(
    name = "mla_mma",
    hdrs = ["//kernels/decode:device_headers"],
    by_head_dims = False,
    op = "mla_decode",
    shapes = [
        shape(576, v_dim = 512, keys = 32, slices = 4, stages = 4),
        shape(576, v_dim = 512, keys = 16, slices = 4, stages = 5, default = False),
    ],
)

attention_shapes(
    name = "mla_wgmma",
    hdrs = [":device_headers"],
    by_head_dims = False,
    families = ["90a"],
    op = "mla_decode",
    shapes = [
        shape(576, v_dim = 512, rows = 64, keys = 64, warps = 12, stages = 2),
        shape(576, v_dim = 512, rows = 64, keys = 32, warps = 12, stages = 4, default = False),
    ],
)

hr_library(
    name = "params",
    hdrs = ["params.h"],
    deps = ["//kernels/decode:plans"],
)

hr_library(
    name = "mla",
    srcs = [
        "mla_mma.c",
        "mla_wgmma.c",
    ],
    hdrs = ["mla.h"],
    deps = [
        ":mla_mma_shapes",
        ":mla_wgmma_shapes",
        ":params",
        "//kernels/decode:plans",
    ],
)
