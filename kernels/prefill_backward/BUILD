load("//kernels/common:shapes.bzl", "attention_shapes", "shape")
load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:cuda.bzl", "cuda_images")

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
        "//kernels/common/recurrent:device_headers",
    ],
)

# The architectures by a block's shared memory: 163 KiB or more, 99 KiB, and 64 KiB.
LARGE = [
    "80",
    "90",
    "100",
]

MEDIUM = [
    "86",
    "89",
    "120",
]

SMALL = ["75"]

attention_shapes(
    name = "prefill_backward_mma",
    hdrs = [":device_headers"],
    op = "prefill_backward",
    shapes = [
        shape(64, rows = 64, keys = 128, warps = 8, stages = 2, needs_cp_async = True),
        shape(64, rows = 64, keys = 64, warps = 8, stages = 1, archs = SMALL),
        shape(64, rows = 64, keys = 64, stages = 2, needs_cp_async = True, default = False),
        shape(64, rows = 128, keys = 128, warps = 8, stages = 2, needs_cp_async = True, default = False),
        shape(128, rows = 64, keys = 128, warps = 8, stages = 2, needs_cp_async = True, archs = LARGE),
        shape(128, rows = 64, keys = 64, warps = 8, stages = 1, needs_cp_async = True, archs = MEDIUM),
        shape(128, rows = 32, keys = 64, warps = 8, stages = 1, archs = SMALL),
        shape(128, rows = 32, keys = 128, warps = 8, stages = 1, needs_cp_async = True, default = False),
        shape(128, rows = 32, keys = 64, warps = 8, stages = 2, needs_cp_async = True, default = False),
        shape(256, rows = 64, keys = 64, warps = 8, stages = 1, needs_cp_async = True, archs = LARGE),
        shape(256, rows = 32, keys = 32, warps = 8, stages = 1, needs_cp_async = True, archs = MEDIUM),
        shape(256, rows = 16, keys = 32, stages = 1, archs = SMALL),
        shape(256, rows = 64, keys = 64, warps = 8, stages = 2, needs_cp_async = True, default = False),
    ],
)

# A producer warpgroup and two consumers.
attention_shapes(
    name = "prefill_backward_wgmma",
    hdrs = [":device_headers"],
    families = ["90a"],
    op = "prefill_backward",
    shapes = [
        shape(64, rows = 128, keys = 128, warps = 12, stages = 2),
        shape(128, rows = 64, keys = 128, warps = 12, stages = 2),
        shape(128, rows = 64, keys = 128, warps = 12, stages = 3, default = False),
        shape(256, rows = 64, keys = 64, warps = 12, slices = 2, stages = 2),
    ],
)

[
    cuda_images(
        name = "backward_%s_images" % module,
        src = module + ".cu",
        hdrs = [":device_headers"],
        families = [
            "75",
            "80",
        ],
        modules = {module: []},
    )
    for module in [
        "prepare",
        "finish",
    ]
]

hr_library(
    name = "prefill_backward",
    srcs = [
        "backward_plan.c",
        "backward_plan.h",
        "params.h",
        "prefill_backward_mma.c",
        "prefill_backward_wgmma.c",
    ],
    hdrs = ["prefill_backward.h"],
    deps = [
        ":backward_finish_images",
        ":backward_prepare_images",
        ":prefill_backward_mma_shapes",
        ":prefill_backward_wgmma_shapes",
        "//kernels/common:plans",
    ],
)
