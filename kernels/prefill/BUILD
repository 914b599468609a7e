load("//kernels/common:shapes.bzl", "attention_shapes", "shape")
load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

# For the tests that plant bugs in them.
exports_files(glob([
    "*.cu*",
    "*params.h",
]))

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + [
        "params.h",
        "//kernels/common:device_headers",
    ],
)

attention_shapes(
    name = "prefill_mma",
    hdrs = [":device_headers"],
    op = "prefill",
    shapes = [
        shape(64, rows = 128, keys = 128, from_rows = 512, needs_cp_async = True),
        shape(64, rows = 128, keys = 64, q_in_registers = True),
        shape(64, rows = 64, keys = 64, q_in_registers = True, default = False),
        shape(96, rows = 128, keys = 64, needs_cp_async = True),
        shape(96, rows = 128, keys = 32, needs_cp_async = True),
        shape(96, rows = 64, keys = 64, q_in_registers = True),
        shape(128, rows = 128, keys = 64, needs_cp_async = True),
        shape(128, rows = 128, keys = 32, needs_cp_async = True),
        shape(128, rows = 64, keys = 64, q_in_registers = True),
        shape(128, rows = 128, keys = 128, warps = 8, q_in_registers = True, default = False),
        shape(192, v_dim = 128, rows = 128, keys = 32, needs_cp_async = True),
        shape(192, v_dim = 128, rows = 128, keys = 64, warps = 8, q_in_registers = True),
        shape(256, rows = 64, keys = 64, needs_cp_async = True),
        shape(256, rows = 128, keys = 64, warps = 8, needs_cp_async = True),
        shape(256, rows = 128, keys = 32, warps = 8, needs_cp_async = True),
        shape(256, rows = 64, keys = 32, warps = 8, slices = 2, q_in_registers = True),
        shape(512, rows = 64, keys = 32, warps = 8, slices = 2, q_in_registers = True, needs_cp_async = True),
        shape(512, rows = 32, keys = 16, slices = 2, q_in_registers = True),
    ],
)

# A producer warpgroup, and a consumer for each 64 rows.
attention_shapes(
    name = "prefill_wgmma",
    hdrs = [
        "wgmma_params.h",
        ":device_headers",
        "//kernels/wgmma_attention:device_headers",
    ],
    families = ["90a"],
    op = "prefill",
    shapes = [
        shape(64, rows = 192, keys = 128, warps = 16, stages = 3, from_rows = 2048),
        shape(64, rows = 128, keys = 128, warps = 12, stages = 3),
        shape(64, rows = 128, keys = 176, warps = 12, stages = 2, default = False),
        shape(96, rows = 128, keys = 128, warps = 12, stages = 2),
        shape(96, rows = 128, keys = 176, warps = 12, stages = 2, default = False),
        shape(128, rows = 128, keys = 176, warps = 12, stages = 2, from_rows = 8192),
        shape(128, rows = 128, keys = 128, warps = 12, stages = 2),
        shape(128, rows = 128, keys = 128, warps = 12, stages = 3, default = False),
        shape(192, v_dim = 128, rows = 128, keys = 128, warps = 12, stages = 2),
        shape(192, v_dim = 128, rows = 128, keys = 96, warps = 12, stages = 2, default = False),
        shape(256, rows = 128, keys = 80, warps = 12, stages = 2),
        shape(256, rows = 128, keys = 64, warps = 12, stages = 2, default = False),
    ],
)

hr_library(
    name = "prefill",
    srcs = [
        "params.h",
        "prefill_mma.c",
        "prefill_plan.c",
        "prefill_plan.h",
        "prefill_tcgen05.c",
        "prefill_wgmma.c",
        "sharing.c",
        "sharing.h",
        "tma_plan.c",
        "tma_plan.h",
        "//kernels/prefill/tcgen05:params.h",
        "wgmma_params.h",
    ],
    hdrs = ["prefill.h"],
    deps = [
        ":prefill_mma_shapes",
        ":prefill_wgmma_shapes",
        "//kernels/common:plans",
        "//kernels/prefill/tcgen05:prefill_tcgen05_shapes",
        "//kernels/wgmma_attention:plan",
    ],
)
