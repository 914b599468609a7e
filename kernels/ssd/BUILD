load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")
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

FAMILIES = [
    "75",
    "80",
]

cuda_images(
    name = "ssd_mma_images",
    src = "ssd_mma.cu",
    hdrs = [":device_headers"],
    families = FAMILIES,
    modules = {"n%d" % size: ["STATE_DIM=%d" % size] for size in [
        32,
        64,
        128,
        256,
    ]},
)

cuda_images(
    name = "ssd_carry_images",
    src = "carry.cu",
    hdrs = [":device_headers"],
    families = FAMILIES[:1],
    modules = {"carry": []},
)

cuda_images(
    name = "ssm_step_images",
    src = "ssm_step.cu",
    hdrs = [":device_headers"],
    families = FAMILIES,
    modules = {"step": []},
)

hr_library(
    name = "ssd",
    srcs = [
        "ssd_mma.c",
        "ssm_plan.c",
        "ssm_step.c",
    ],
    hdrs = [
        "params.h",
        "ssd.h",
        "ssm_plan.h",
    ],
    deps = [
        ":ssd_carry_images",
        ":ssd_mma_images",
        ":ssm_step_images",
        "//kernels/common:plans",
        "//kernels/common:shapes",
    ],
)

hr_test(
    name = "ssm_plan_test",
    deps = [":ssd"],
)
