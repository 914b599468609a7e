load("//kernels/common:shapes.bzl", "attention_shapes", "shape")
load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

# For the tests that plant bugs in them.
exports_files(glob(["*.cu*"]))

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + [
        "params.h",
        "//kernels/mla:device_headers",
    ],
)

attention_shapes(
    name = "sparse_mla_mma",
    hdrs = [":device_headers"],
    by_head_dims = False,
    op = "sparse_mla",
    shapes = [
        shape(576, v_dim = 512, rows = 64, keys = 32, warps = 8, slices = 2, stages = 2),
        shape(576, v_dim = 512, rows = 32, keys = 32, warps = 8, slices = 4, stages = 2, default = False),
    ],
)

attention_shapes(
    name = "sparse_mla_wgmma",
    hdrs = [":device_headers"],
    by_head_dims = False,
    families = ["90a"],
    op = "sparse_mla",
    shapes = [shape(576, v_dim = 512, rows = 64, keys = 64, warps = 12, stages = 2)],
)

hr_library(
    name = "sparse_mla",
    srcs = [
        "params.h",
        "sparse_mla.c",
    ],
    hdrs = ["sparse_mla.h"],
    deps = [
        ":sparse_mla_mma_shapes",
        ":sparse_mla_wgmma_shapes",
        "//kernels/decode:plans",
        "//kernels/mla:params",
    ],
)
