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
        "//kernels/ssd:device_headers",
    ],
)

LAUNCHES = [
    "prepare",
    "states",
    "channels",
    "columns",
    "steps",
]

[cuda_images(
    name = "ssd_backward_%s_images" % launch,
    src = launch + ".cu",
    hdrs = [":device_headers"],
    families = [
        "75",
        "80",
    ],
    modules = {launch: []},
) for launch in LAUNCHES]

hr_library(
    name = "ssd_backward",
    srcs = [
        "check.c",
        "check.h",
        "params.h",
        "plan.c",
    ],
    hdrs = ["ssd_backward.h"],
    deps = [":ssd_backward_%s_images" % launch for launch in LAUNCHES] + [
        "//kernels/common:plans",
        "//kernels/common:shapes",
        "//kernels/ssd",
    ],
)
