load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")

package(default_visibility = ["//:__subpackages__"])

# For the tests that plant bugs in them.
exports_files(glob([
    "*.cu*",
    "params.h",
]))

hr_library(
    name = "images",
    srcs = ["images.c"],
    hdrs = ["images.h"],
    deps = [
        ":limits",
        "//kernels/api",
    ],
)

hr_test(
    name = "images_test",
    deps = [":images"],
)

hr_library(
    name = "launch_plan",
    srcs = ["launch_plan.c"],
    hdrs = ["launch_plan.h"],
    deps = ["//kernels/api"],
)

# It uses only hr_limits.h, so the simulator may use it too.
hr_library(
    name = "limits",
    srcs = [
        "architectures.c",
        "cards.c",
        "occupancy.c",
    ],
    hdrs = [
        "architectures.h",
        "cards.h",
        "occupancy.h",
    ],
    deps = ["//kernels/api"],
)

hr_test(
    name = "occupancy_test",
    deps = [":limits"],
)

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + ["params.h"],
)

hr_library(
    name = "shapes",
    srcs = ["shapes.c"],
    hdrs = ["shapes.h"],
    deps = [
        ":images",
        ":limits",
    ],
)

hr_library(
    name = "plans",
    srcs = ["plans.c"],
    hdrs = [
        "params.h",
        "plans.h",
    ],
    deps = [
        ":launch_plan",
        "//kernels/api",
    ],
)
