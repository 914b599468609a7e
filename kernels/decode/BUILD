load("//kernels/common:shapes.bzl", "attention_shapes", "shape")
load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:cuda.bzl", "cuda_images")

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
        "merge_params.h",
        "params.h",
        "//kernels/common:device_headers",
    ],
)

# A default stage is 32 KB, and `stages` is the most that the plan will use.
attention_shapes(
    name = "decode_mma",
    hdrs = [":device_headers"],
    op = "decode",
    shapes = [
        shape(64, keys = 128, stages = 3),
        shape(64, keys = 64, stages = 4, default = False),
        shape(64, keys = 64, stages = 6, default = False),
        shape(128, keys = 64, stages = 3),
        shape(128, keys = 64, stages = 2, default = False),
        shape(128, keys = 32, slices = 2, stages = 6, default = False),
        shape(128, keys = 128, stages = 3, default = False),
        shape(256, keys = 32, slices = 2, stages = 3),
        shape(256, keys = 16, slices = 4, stages = 6, default = False),
        shape(512, keys = 16, slices = 4, stages = 3),
        shape(512, keys = 32, slices = 4, stages = 3, needs_cp_async = True, default = False),
    ],
)

cuda_images(
    name = "merge_images",
    src = "merge.cu",
    hdrs = [":device_headers"],
    families = [
        "75",
        "80",
        "90",
    ],
    modules = {"merge": []},
)

hr_library(
    name = "merge",
    srcs = ["merge_plan.c"],
    hdrs = [
        "merge_params.h",
        "merge_plan.h",
    ],
    deps = [
        ":merge_images",
        "//kernels/common:plans",
    ],
)

hr_library(
    name = "plans",
    srcs = [
        "paged_plan.c",
        "split_plan.c",
    ],
    hdrs = [
        "paged_plan.h",
        "params.h",
        "split_plan.h",
    ],
    deps = [
        ":merge",
        "//kernels/common:shapes",
    ],
)

hr_library(
    name = "decode",
    srcs = ["decode_mma.c"],
    hdrs = ["decode.h"],
    deps = [
        ":decode_mma_shapes",
        ":plans",
    ],
)
