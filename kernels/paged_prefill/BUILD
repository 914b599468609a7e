load("//kernels/common:shapes.bzl", "attention_shapes", "shape")
load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

# For the tests that plant bugs in them.
exports_files(glob(["*.cu*"]))

filegroup(
    name = "mma_headers",
    srcs = [
        "mma_params.h",
        "tile_slots.cuh",
        "tile_slots.h",
        "//kernels/decode:device_headers",
    ],
)

# `stages` is the most that the plan will use of a 16-bit cache.
attention_shapes(
    name = "paged_mma",
    hdrs = [":mma_headers"],
    op = "paged_prefill",
    shapes = [
        shape(64, rows = 128, keys = 128, warps = 8, stages = 3),
        shape(128, rows = 128, keys = 64, warps = 8, stages = 3),
        shape(128, rows = 128, keys = 128, warps = 8, stages = 2, needs_cp_async = True, default = False),
        shape(256, rows = 64, keys = 32, warps = 8, slices = 2, stages = 3),
        shape(256, rows = 64, keys = 64, warps = 8, slices = 2, stages = 2, needs_cp_async = True, default = False),
        shape(512, rows = 32, keys = 16, warps = 8, slices = 4, stages = 3),
    ],
)

filegroup(
    name = "wgmma_headers",
    srcs = [
        "row_loader.cuh",
        "tile_slots.cuh",
        "tile_slots.h",
        "wgmma_params.h",
        "wgmma_piece.cuh",
        "//kernels/wgmma_attention:device_headers",
    ],
)

attention_shapes(
    name = "paged_wgmma",
    hdrs = [":wgmma_headers"],
    families = ["90a"],
    op = "paged_prefill",
    shapes = [
        shape(64, rows = 128, keys = 128, warps = 12, stages = 4),
        shape(128, rows = 128, keys = 128, warps = 12, stages = 3),
        shape(128, rows = 128, keys = 128, warps = 12, stages = 2, default = False),
        shape(192, v_dim = 128, rows = 128, keys = 128, warps = 12, stages = 2),
        shape(256, rows = 128, keys = 64, warps = 12, stages = 2),
        shape(256, rows = 128, keys = 80, warps = 12, stages = 2, default = False),
    ],
)

hr_library(
    name = "paged_prefill",
    srcs = [
        "checks.c",
        "checks.h",
        "mma_params.h",
        "paged_mma.c",
        "paged_wgmma.c",
        "splits.c",
        "splits.h",
        "tile_slots.h",
        "wgmma_params.h",
    ],
    hdrs = ["paged_prefill.h"],
    deps = [
        ":paged_mma_shapes",
        ":paged_wgmma_shapes",
        "//kernels/decode:plans",
        "//kernels/wgmma_attention:plan",
    ],
)
