load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")
load("//scripts/bazel:cuda.bzl", "cuda_images")

package(default_visibility = ["//harness:users_of_devices"])

cuda_images(
    name = "timing_blocker_images",
    src = "blocker.cu",
    hdrs = ["blocker.h"],
    families = ["75"],
    modules = {"blocker": []},
)

cuda_images(
    name = "timing_flush_images",
    src = "flush.cu",
    families = ["75"],
    modules = {"flush": []},
)

hr_library(
    name = "stopping",
    srcs = ["stopping.c"],
    hdrs = ["stopping.h"],
    deps = ["//harness/result"],
)

hr_library(
    name = "timing",
    srcs = [
        "ceilings.c",
        "sampler.c",
        "series.c",
        "timing.c",
    ],
    hdrs = [
        "ceilings.h",
        "blocker.h",
        "sampler.h",
        "series.h",
        "timing.h",
    ],
    deps = [
        ":stopping",
        ":timing_flush_images",
        ":timing_blocker_images",
        "//harness/base",
        "//harness/devices/backends",
        "//reference/cublas:blas",
    ],
)

hr_test(
    name = "stopping_test",
    deps = [":stopping"],
)

hr_library(
    name = "bridge",
    srcs = ["bridge.c"],
    hdrs = ["bridge.h"],
    deps = [":timing"],
    alwayslink = True,
)
