load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:cuda.bzl", "cuda_images")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + [
        "params.h",
        "//kernels/common/recurrent:device_headers",
    ],
)

[cuda_images(
    name = name + "_images",
    src = src,
    hdrs = [":device_headers"],
    families = [
        "75",
        "80",
    ],
    modules = modules,
) for name, src, modules in [
    (
        "delta_prepare",
        "prepare.cu",
        {"prepare": []},
    ),
    (
        "delta_walk",
        "walk.cu",
        {"k%d" % size: ["WIDTH=%d" % size] for size in [
            32,
            64,
            128,
            256,
        ]},
    ),
    (
        "delta_step",
        "delta_step.cu",
        {"step": []},
    ),
]]

hr_library(
    name = "delta",
    srcs = [
        "delta_mma.c",
        "delta_plan.c",
        "delta_plan.h",
        "delta_step.c",
        "params.h",
    ],
    hdrs = ["delta.h"],
    deps = [
        ":delta_prepare_images",
        ":delta_step_images",
        ":delta_walk_images",
        "//kernels/common:plans",
    ],
)
